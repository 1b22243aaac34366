package connect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	// linger is how long a file that has gone is still waited for: its writer may have it
	// open, or a copy of it may yet appear.
	linger          = time.Minute
	positionVersion = 1
)

// followSet keeps up with the files that a path or a glob names, through rotation.
//
// A file is held open, so renaming it changes nothing. One that is truncated, or was read by
// an earlier process, leaves a mark that is an orphan; whichever file nearby has those
// bytes adopts it. Files with a rotated name are wanted too if they were written since
// following began, so that rotating twice between two looks loses nothing.
type followSet struct {
	pattern string
	wild    bool
	guard   *Guard
	since   int64 // the latest change, in nanoseconds, to a rotated file that is not wanted; -1 until known

	files   []*followed // the oldest first
	orphans []*orphan
	lost    []Reject // yet to be reported
}

type orphan struct {
	mark
	at    time.Time
	tried []os.FileInfo // files that do not have its bytes
}

func (s *followSet) position() []byte {
	var e batch.Encoder
	e.Count(positionVersion)
	e.Bytes([]byte(s.pattern))
	e.Int(s.since)
	for _, o := range s.orphans {
		o.encode(&e)
	}
	for _, f := range s.files {
		if f.offset > 0 {
			f.encode(&e)
		}
	}
	return e.Buf
}

func (s *followSet) resume(position []byte) error {
	d := batch.Decoder{Buf: position}
	if d.Count() != positionVersion {
		return ErrPosition
	}
	s.pattern, s.since = string(d.Bytes()), d.Int()
	for len(d.Buf) > 0 && d.Err == nil {
		s.orphans = append(s.orphans, &orphan{mark: decodeMark(&d), at: time.Now()})
	}
	if d.Err != nil {
		return ErrPosition
	}
	return nil
}

func (s *followSet) close() {
	for _, f := range s.files {
		f.close()
	}
}

// sighting is a file that was found by its name.
type sighting struct {
	path   string
	info   os.FileInfo
	wanted bool // or else it is only near an orphan
}

// list returns the files that match, their rotations, and any that an orphan may have become.
func (s *followSet) list() (found []sighting, err error) {
	matches := []string{s.pattern}
	if s.wild {
		if matches, err = s.guard.Glob(s.pattern); errors.Is(err, errNoMatch) {
			err = nil
		}
	} else if err = s.guard.Path(s.pattern); err != nil {
		matches = nil
	}
	matched, vacated, roots, folders := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, path := range matches {
		matched[path] = true
	}
	for _, o := range s.orphans {
		matches, vacated[o.path] = append(matches, o.path), s.wild
	}
	for _, path := range matches {
		roots[path], roots[rootOf(path)], folders[filepath.Dir(path)] = true, true, true
	}
	paths, since := matches, s.since
	for folder := range folders {
		entries, _ := os.ReadDir(folder) // a file may be readable where its folder is not
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); roots[rootOf(path)] || s.nearOrphan(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if !matched[path] && s.guard.Path(path) != nil {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			changed, root := info.ModTime().UnixNano(), rootOf(path)
			found = append(found, sighting{path, info, matched[path] || s.since >= 0 && (matched[root] || vacated[root]) && changed > s.since})
			if s.since < 0 && !matched[path] {
				since = max(since, changed)
			}
		}
	}
	s.since = max(since, 0)
	slices.SortStableFunc(found, func(a, b sighting) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	return found, err
}

// nearOrphan reports whether a name starts as that of an orphan does, as app-1.log and app.log do.
func (s *followSet) nearOrphan(path string) bool {
	return slices.ContainsFunc(s.orphans, func(o *orphan) bool {
		folder, name := filepath.Split(o.path)
		return strings.HasPrefix(path, folder+name[:strings.IndexAny(name+".", ".-_")])
	})
}

// update brings the set up to date. An error is about a file that could not be opened this time.
func (s *followSet) update() error {
	orphans := len(s.orphans)
	found, err := s.list()
	if err == nil { // or else nothing is known to have gone
		err = s.admit(found)
	}
	// Copies are told before truncation is, so that no copy is ever seen without both.
	for _, f := range s.files {
		if f.copying = false; f.offset > 0 {
			continue
		}
		if f.look(); rootOf(f.path) != f.path {
			f.copying = slices.ContainsFunc(s.files, func(other *followed) bool {
				return other != f && !other.copying && rootOf(other.path) == rootOf(f.path) && (other.offset > 0 || other.path == rootOf(f.path)) && f.repeats(other)
			})
		}
	}
	s.retire()
	if len(s.orphans) > orphans {
		return s.update() // the copy may have been made since the listing
	}
	s.adopt(found)
	return err
}

// admit notes where the files are now, and opens those that are new.
func (s *followSet) admit(found []sighting) (trouble error) {
	byPath := map[string]*followed{}
	for _, f := range s.files {
		f.named, byPath[f.path] = false, f
	}
	for _, seen := range found {
		f := byPath[seen.path]
		if f == nil || !f.is(seen.info) {
			f = s.find(seen.info)
		}
		if f == nil && seen.wanted {
			var err error
			if f, err = openToFollow(seen.path); err == nil {
				s.files = append(s.files, f)
			} else if !errors.Is(err, fs.ErrNotExist) {
				trouble = cmp.Or(trouble, readError(seen.path, err))
			}
		}
		if f != nil && !f.named {
			f.named, f.current, f.path = seen.wanted, f.current && f.path == seen.path, seen.path
		}
	}
	return trouble
}

func (s *followSet) find(info os.FileInfo) *followed {
	if at := slices.IndexFunc(s.files, func(f *followed) bool { return f.is(info) }); at >= 0 {
		return s.files[at]
	}
	return nil
}

// retire makes orphans of the marks of files that were truncated, or have gone and left a
// copy, and lets go of those that have long been gone.
func (s *followSet) retire() {
	var kept, emptied []*followed
	for _, f := range s.files {
		intact := f.look()
		copied := !f.named && f.offset > 0 && slices.ContainsFunc(s.files, func(c *followed) bool { return c.copying && c.size >= f.size && c.repeats(f) })
		if !intact || copied || !f.named && f.file == nil {
			s.orphans = append(s.orphans, &orphan{mark: f.mark, at: time.Now()})
		}
		switch {
		case !intact:
			f.mark, f.input, f.emptied = mark{path: f.path, size: f.info.Size()}, nil, true
			emptied = append(emptied, f)
		case copied, !f.named && (f.file == nil || f.copying || time.Since(f.grown) > linger && (f.offset == f.size || f.stalled == f.size)):
			if f.close(); !copied && !f.copying { // so that it is not taken for new
				s.since = max(s.since, f.info.ModTime().UnixNano())
			}
		default:
			kept = append(kept, f)
		}
	}
	s.files = append(kept, emptied...)
}

// adopt gives each orphan to a file that has its bytes, by choice the one at its path.
func (s *followSet) adopt(found []sighting) {
	slices.SortStableFunc(s.orphans, func(a, b *orphan) int { return cmp.Compare(b.offset, a.offset) })
	slices.Reverse(found) // a copy is most likely among the newest
	for _, atItsPath := range []bool{true, false} {
		s.orphans = slices.DeleteFunc(s.orphans, func(o *orphan) bool {
			return slices.ContainsFunc(found, func(seen sighting) bool { return (seen.path == o.path) == atItsPath && s.offer(o, seen) })
		})
	}
	s.orphans = slices.DeleteFunc(s.orphans, func(o *orphan) bool {
		if o.size > o.offset {
			s.lost = append(s.lost, Reject{Reason: fmt.Errorf("%s was emptied or removed with %d bytes or more unread after line %d, and no copy of it was found",
				o.path, o.size-o.offset, o.line)})
			o.size = o.offset
		}
		return time.Since(o.at) > linger
	})
}

// offer reports whether a file has taken over an orphan.
func (s *followSet) offer(o *orphan, seen sighting) bool {
	f := s.find(seen.info)
	if f != nil && (f.offset > 0 || f.emptied || f.file == nil) || slices.ContainsFunc(o.tried, func(tried os.FileInfo) bool {
		return os.SameFile(tried, seen.info) && tried.Size() == seen.info.Size()
	}) {
		return false
	}
	o.tried = append(o.tried, seen.info)
	stranger := f == nil
	if stranger {
		if f, _ = openToFollow(seen.path); f == nil { // it is not wanted for its own sake
			return false
		}
	}
	taken := o.mark
	if !o.heldBy(f.file) {
		// Lines that were read between the copying and the truncating are not in the copy.
		taken = markAt(f.file, f.size)
		if f.size == 0 || f.size >= o.offset || stranger || f.path == rootOf(f.path) || rootOf(f.path) != rootOf(o.path) || !bytes.HasPrefix(o.head, taken.head) {
			if stranger {
				f.close()
			}
			return false
		}
		taken.line = o.line
	}
	f.current, f.copying, f.stalled = f.path == o.path, false, 0
	taken.path, taken.size = f.path, f.size
	if f.mark = taken; stranger {
		s.files = slices.Insert(s.files, 0, f)
	}
	return true
}
