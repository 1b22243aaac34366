package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// gatherPapers reads the project's licence and manual, and the licences of all that is in the binary.
func (b *build) gatherPapers() error {
	root, err := b.goTool("list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return err
	}
	project := os.DirFS(root)
	manual, err := fs.Glob(project, "docs/*.*")
	if err != nil {
		return err
	}
	for _, name := range append([]string{"CHANGELOG.md", "LICENSE", "README.md"}, manual...) {
		data, err := fs.ReadFile(project, name)
		if err != nil {
			return err
		}
		b.papers = append(b.papers, file{name, 0o644, data})
	}
	licences, err := b.licences(root)
	b.papers = append(b.papers, file{"THIRD_PARTY_LICENSES", 0o644, licences})
	return err
}

// licences joins the licences and notices of Go, of each module that is linked, and of
// whatever is embedded. A module that has none is an error.
func (b *build) licences(root string) ([]byte, error) {
	goroot, err := b.goTool("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	const line = "{{if .Module}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{range .EmbedFiles}}\t{{.}}{{end}}{{end}}"
	listing, err := b.goTool("list", "-deps", "-f", line, command)
	if err != nil {
		return nil, err
	}
	isLicence := regexp.MustCompile(`(?i)(^|[._-])(licen[cs]e|copying|notice|patents)([_-]\w+)?(\.txt|\.md)?$|^e[dp]l-v\d+$`).MatchString
	found := map[string]string{"Go: LICENSE": filepath.Join(goroot, "LICENSE")} // the path of each, by its title
	for line := range strings.Lines(listing) {
		parts := strings.Split(strings.TrimSpace(line), "\t")
		if len(parts) < 3 {
			continue
		}
		module, top, dir := strings.TrimSpace(parts[0]), parts[1], parts[2]
		var paths []string
		for _, embedded := range parts[3:] {
			paths = append(paths, filepath.Join(dir, embedded))
		}
		for ; top != root && len(dir) >= len(top); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if !entry.IsDir() {
					paths = append(paths, filepath.Join(dir, entry.Name()))
				}
			}
		}
		paths = slices.DeleteFunc(paths, func(p string) bool { return !isLicence(filepath.Base(p)) })
		if len(paths) == 0 && top != root {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		for _, p := range paths {
			found[module+": "+path.Clean(filepath.ToSlash(p[len(top)+1:]))] = p
		}
	}
	text := []byte("The riffle binary includes the works below, under their own terms.\n")
	for _, title := range slices.Sorted(maps.Keys(found)) {
		licence, err := os.ReadFile(found[title])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n==== %s\n\n%s\n", title, licence)
	}
	return text, nil
}
