package riffle_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var systems = flag.String("systems", "", "the os/arch pairs, between commas, for which to check the command's types")

// Checking types finds what a cross-build would, in a tenth of the time.
func TestOtherSystems(t *testing.T) {
	if *systems == "" {
		t.Skip("name some with -systems")
	}
	for system := range strings.SplitSeq(*systems, ",") {
		goos, arch, _ := strings.Cut(system, "/")
		config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+arch)}
		loaded, err := packages.Load(config, "./cmd/riffle")
		if err != nil || len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
			t.Errorf("riffle does not compile for %s (%v)", system, err)
		}
	}
}
