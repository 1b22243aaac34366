package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// archive returns a folder with the binary and the papers, packed as the system's users expect.
func (b *build) archive() (file, error) {
	folder := fmt.Sprintf("riffle_%s_%s_%s", b.version, b.os, b.arch)
	name, suffix, pack := "riffle", ".tar.gz", b.tarball
	if b.os == "windows" {
		name, suffix, pack = "riffle.exe", ".zip", b.zipped
	}
	data, err := pack(under(folder, append([]file{{name, 0o755, b.binary}}, b.papers...)))
	return file{name: folder + suffix, data: data}, err
}

func under(folder string, files []file) (moved []file) {
	for _, f := range files {
		moved = append(moved, file{folder + "/" + f.name, f.mode, f.data})
	}
	return moved
}

func (b *build) zipped(files []file) ([]byte, error) {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: b.time}
		header.SetMode(f.mode)
		w, err := z.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := z.Close()
	return out.Bytes(), err
}

// tarball packs files that belong to root, each after the folders that it is in.
func (b *build) tarball(files []file) ([]byte, error) {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	t, made, err := tar.NewWriter(z), map[string]bool{}, error(nil)
	add := func(kind byte, f file) {
		header := &tar.Header{Typeflag: kind, Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: b.time, Uname: "root", Gname: "root", Format: tar.FormatGNU}
		if err == nil {
			err = t.WriteHeader(header)
		}
		if err == nil {
			_, err = t.Write(f.data)
		}
	}
	for _, f := range files {
		for i, c := range f.name {
			if folder := f.name[:i+1]; c == '/' && !made[folder] {
				made[folder] = true
				add(tar.TypeDir, file{name: folder, mode: 0o755})
			}
		}
		add(tar.TypeReg, f)
	}
	err = errors.Join(err, t.Close(), z.Close())
	return out.Bytes(), err
}

//go:embed debian
var debianFiles embed.FS

// debian returns a .deb: an ar archive of the format's version, the package's description and its files.
func (b *build) debian() (file, error) {
	given := func(name, as string, mode fs.FileMode) file {
		data, _ := debianFiles.ReadFile(path.Join("debian", name)) // it is embedded
		return file{as, mode, data}
	}
	installed := append([]file{
		{"usr/bin/riffle", 0o755, b.binary},
		given("riffle.service", "usr/lib/systemd/system/riffle.service", 0o644),
		given("default", "etc/default/riffle", 0o600), // it may come to hold a password
		given("copyright", "usr/share/doc/riffle/copyright", 0o644),
	}, under("usr/share/doc/riffle", b.papers)...)
	var sums []byte
	size := 0
	for _, f := range installed {
		sums, size = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.data), f.name), size+len(f.data)
	}
	// To Debian, ~ is what - is to Go: the mark of a version that comes before the plain one.
	version, control := strings.ReplaceAll(b.version, "-", "~"), given("control", "control", 0o644)
	control.data = fmt.Appendf(nil, string(control.data), version, b.arch, size>>10)
	description, err := b.tarball(under(".", []file{
		control, {"md5sums", 0o644, sums}, {"conffiles", 0o644, []byte("/etc/default/riffle\n")},
		given("postinst", "postinst", 0o755), given("prerm", "prerm", 0o755), given("postrm", "postrm", 0o755),
	}))
	if err != nil {
		return file{}, err
	}
	contents, err := b.tarball(under(".", installed))
	deb := []byte("!<arch>\n")
	for _, member := range []file{{name: "debian-binary", data: []byte("2.0\n")}, {name: "control.tar.gz", data: description}, {name: "data.tar.gz", data: contents}} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.name, b.time.Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(deb)%2 == 1 {
			deb = append(deb, '\n')
		}
	}
	return file{name: fmt.Sprintf("riffle_%s_%s.deb", version, b.arch), data: deb}, err
}
