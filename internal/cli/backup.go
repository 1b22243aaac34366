package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/spf13/cobra"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	var from target
	var path string
	c := &cobra.Command{
		Use:   "backup {--server URL | --data FOLDER} -o FILE",
		Short: "Copy a running server or a stopped folder into one file",
		Long: `Write a consistent copy of a running server, or of a folder that no server has open, as
a tar file. It holds every row acknowledged before it began, and the secrets of sources
and sinks, but not the server's password.`,
		Example: `  riffle backup --server http://127.0.0.1:7420 -o monday.tar.zst
  riffle backup --data riffle-data -o - | ssh vault 'cat > riffle.tar'`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return a.backup(&from, path) },
	}
	c.Flags().SortFlags = false
	c.Flags().StringVarP(&path, "output", "o", "", "write to this `file`, compressed if it ends in .gz or .zst; - is standard output")
	from.declare(c.Flags())
	return c
}

func (a *app) backup(from *target, path string) error {
	switch err := from.check(); {
	case err != nil:
		return err
	case from.server == "" && from.data == "":
		return mistakef("say what to back up: --server URL if it is running, or else --data FOLDER")
	case path == "" || path == "-" && a.stdout.Terminal():
		return mistakef("say where the backup goes, as in: -o backup.tar.zst")
	case path == "-":
		return from.backup(context.Background(), a.stdout)
	}
	f, err := connect.CreateOutFile(path, 0o600)
	if err != nil {
		return err
	}
	f.Durable = true
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- from.backup(ctx, f) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = &ending{partial, "interrupted; nothing was written to " + path}
	}
	return cmp.Or(err, f.Close(err == nil))
}

func (t *target) backup(ctx context.Context, w io.Writer) error {
	if t.server != "" {
		c, err := t.client(engine.Config{})
		if err != nil {
			return err
		}
		return c.Backup(ctx, w)
	}
	if _, err := os.Stat(t.data); err != nil {
		return fmt.Errorf("cannot back up %s: %w", t.data, cause(err))
	}
	folder, err := store.Open(store.OS(t.data))
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("%w; a running server is backed up with --server", err)
	} else if err != nil {
		return err
	}
	if folder.Manifest() == nil {
		return cmp.Or(fmt.Errorf("%s is not a data folder, or is still empty", t.data), folder.Close())
	}
	return cmp.Or(folder.Backup(w), folder.Close())
}

func (*app) restoreCommand() *cobra.Command {
	var dir string
	c := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a data folder from a backup",
		Long:  "Make a data folder from a backup, and check it. The folder must be new or empty.\nWith - as the FILE, standard input must be a tar file that is not compressed.",
		Example: `  riffle restore monday.tar.zst --data restored
  ssh vault 'cat riffle.tar' | riffle restore - --data restored`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return mistakef("name one backup, as in: riffle restore backup.tar.zst --data FOLDER")
			}
			return restore(args[0], dir)
		},
	}
	c.Flags().StringVar(&dir, "data", defaultFolder, "the `folder` to make")
	return c
}

func restore(path, dir string) (err error) {
	f := os.Stdin
	if path != "-" {
		if f, err = os.Open(path); err != nil {
			return fmt.Errorf("cannot read %s: %w", path, cause(err))
		}
		defer func() { _ = f.Close() }()
	}
	var r io.Reader = f
	switch connect.Compression(path) {
	case ".gz":
		r, err = gzip.NewReader(f)
	case ".zst":
		r, err = zstd.NewReader(f, zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return store.Restore(r, store.OS(dir))
}
