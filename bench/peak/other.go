//go:build !unix

package peak

import "os"

// Of returns 0, which stands for unknown.
func Of(*os.ProcessState) int64 { return 0 }
