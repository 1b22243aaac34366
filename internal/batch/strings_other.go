//go:build !amd64 || purego

package batch

func copyShortStrings([]byte, []string) int { return 0 }
