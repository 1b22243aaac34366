package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
)

const (
	passwordVariable = "RIFFLE_PASSWORD"
	passwordFile     = "password"
)

// serverPassword returns the password of a folder that is open, and where the user
// can find it. It makes one if there is none.
func serverPassword(dir string) (password, source string, err error) {
	if password := os.Getenv(passwordVariable); password != "" {
		return password, "from " + passwordVariable, nil
	}
	path := filepath.Join(dir, passwordFile)
	if password, err = readPassword(path); errors.Is(err, fs.ErrNotExist) {
		password = rand.Text()
		err = connect.WriteError(path, writeSecret(path, password+"\n"))
	}
	return password, "in " + path, err
}

func readPassword(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the password in %s: %w", path, cause(err))
	}
	password := strings.TrimSpace(string(text))
	if password == "" {
		return "", fmt.Errorf("%s is empty; write a password in it, or remove it", path)
	}
	return password, nil
}

// writeSecret leaves a whole file that only its owner can read, or none.
func writeSecret(path, text string) error {
	temporary := path + ".tmp"
	_ = os.Remove(temporary) // there is one only after a crash
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
