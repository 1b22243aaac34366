package site

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	shelfStream  = "riffle_blocks"
	shelfSubject = "riffle.blocks."
)

// A shelf keeps parcels in a site's own JetStream, each under a query and a name. It is the
// paper's data cacher. A parcel is on disk when put returns.
type shelf struct {
	packer
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
}

func openShelf(ctx context.Context, conn *nats.Conn) (*shelf, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(startTimeout))
	if err != nil {
		return nil, err
	}
	stream, err := js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{Name: shelfStream, Subjects: []string{shelfSubject + ">"}, MaxMsgsPerSubject: 1, AllowDirect: true})
	if err != nil {
		return nil, fmt.Errorf("opening the site's blocks: %w", err)
	}
	return &shelf{newPacker(false), conn, js, stream}, nil
}

func shelved(query, name string, piece int) string {
	return shelfSubject + query + "." + name + "." + strconv.Itoa(piece)
}

// put stores a parcel. Only one that fits in a message replaces another atomically.
func (s *shelf) put(ctx context.Context, query, name string, head any, body []byte) error {
	for i, piece := range pieces(s.pack(head, body), s.conn.MaxPayload(), 0) {
		if _, err := s.js.Publish(ctx, shelved(query, name, i), piece); err != nil {
			return fmt.Errorf("storing a block: %w", err)
		}
	}
	return nil
}

// get is unpack for a stored parcel. Its error is jetstream.ErrMsgNotFound if there is none.
func (s *shelf) get(ctx context.Context, query, name string, head any) ([]byte, error) {
	var whole assembly
	for i := 0; ; i++ {
		m, err := s.stream.GetLastMsgForSubject(ctx, shelved(query, name, i))
		if err != nil {
			return nil, fmt.Errorf("reading a stored block: %w", err)
		}
		if parcel := whole.add(m.Data); parcel != nil {
			return s.unpack(parcel, head)
		}
	}
}

// remove deletes a parcel, or all those of a query if name is "*".
func (s *shelf) remove(ctx context.Context, query, name string) error {
	return s.stream.Purge(ctx, jetstream.WithPurgeSubject(shelfSubject+query+"."+name+".*"))
}

// list returns the names of the parcels, by query.
func (s *shelf) list(ctx context.Context) (map[string][]string, error) {
	own, err := s.js.Stream(ctx, shelfStream) // Info is not safe beside other calls
	if err != nil {
		return nil, err
	}
	info, err := own.Info(ctx, jetstream.WithSubjectFilter(shelfSubject+"*.*.0"))
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for subject := range info.State.Subjects {
		parts := strings.Split(subject, ".")
		names[parts[2]] = append(names[parts[2]], parts[3])
	}
	return names, nil
}

func isAbsent(err error) bool { return errors.Is(err, jetstream.ErrMsgNotFound) }
