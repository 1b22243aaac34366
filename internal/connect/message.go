package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// messageSource reads an Origin, over as many links as it takes.
type messageSource struct {
	Origin
	options *fileOptions
	fields  []batch.Field
	timed   string // the column of the event time, if the user named it
	resumed bool
	scanned atomic.Bool

	// These belong to Open, and then to Claim.
	framing
	position []byte
	start    []byte     // the position at which the link began
	sampled  []received // taken to learn from, and yet to be given

	mu     sync.Mutex
	link   Link // nil between connections
	status Status
}

// received is a delivery, and the position after it unless that has not changed.
type received struct {
	Delivery
	position []byte
}

// OpenMessages returns an endless source of the records in an origin's messages.
// Unless the columns are declared, it connects and waits for the first.
func OpenMessages(origin Origin, opts Options, env Env) (Source, error) {
	o, err := parseFileOptions(opts, env)
	if err != nil {
		return nil, err
	}
	if o.follow {
		return nil, &OptionError{"follow", "follow is for files; this source goes on by itself"}
	}
	if o.Header == nil && !origin.Headed {
		o.Header = new(false)
	}
	s := &messageSource{Origin: origin, options: o, framing: framing{options: o, schema: format.NewSchema(o.Reading)}}
	if !s.schema.Declared() {
		if err := s.learn(cmp.Or(env.Context, context.Background())); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	s.fields = s.schema.Fields()
	return s, nil
}

// learn infers the columns from the first messages.
func (s *messageSource) learn(ctx context.Context) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	const patience = 50 * time.Millisecond // for the rest of a burst
	var messages [][]byte
	waiting := ctx
	for size := 0; s.layout == nil; {
		r, err := s.receive(waiting, nil)
		if err != nil && (waiting == ctx || ctx.Err() != nil) { // otherwise it only ends the sample
			return fmt.Errorf("cannot read %s: %w", s.Name, err)
		}
		s.sampled, messages = append(s.sampled, r), append(messages, r.Messages...)
		for _, m := range r.Messages {
			size += len(m)
		}
		if err != nil || size >= pipeSample {
			if err := s.infer(messages); err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			} else if s.layout == nil && size > format.MaxRecord {
				return fmt.Errorf("%s: no record was found in the first 16 MiB; give its format and columns", s.Name)
			}
			waiting = ctx
		} else if waiting == ctx && len(r.Messages) > 0 {
			var cancel context.CancelFunc
			waiting, cancel = context.WithTimeout(ctx, patience)
			defer cancel()
		}
	}
	if s.Replays { // so that the first messages are put in order of time too
		s.position, s.sampled = s.start, nil
		return s.disconnect(nil)
	}
	return nil
}

func (s *messageSource) connect(ctx context.Context) error {
	link, err := s.Connect(ctx, s.position)
	if err != nil {
		return fmt.Errorf("cannot connect to %s: %w", s.Name, err)
	}
	s.position = link.Position()
	s.start = s.position
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link, s.status = link, Status{Behind: s.Replays}
	return nil
}

func (s *messageSource) disconnect(trouble error) error {
	s.mu.Lock()
	link := s.link
	s.link, s.status = nil, Status{Behind: true, Trouble: trouble}
	s.mu.Unlock()
	if link == nil {
		return nil
	}
	return link.Close()
}

func (s *messageSource) receive(ctx context.Context, times Times) (r received, err error) {
	if r.Delivery, err = s.link.Receive(ctx, times); err != nil {
		return received{}, err
	}
	if position := s.link.Position(); !bytes.Equal(position, s.position) {
		s.position, r.position = position, position
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Behind = r.Behind
	return r, nil
}

// next waits for news, through any number of lost connections.
func (s *messageSource) next(ctx context.Context, times Times) (r received, err error) {
	if len(s.sampled) > 0 {
		r, s.sampled = s.sampled[0], s.sampled[1:]
		return r, nil
	}
	for backoff := (Backoff{}); ctx.Err() == nil; {
		if s.link == nil {
			err = s.connect(ctx)
		} else if r, err = s.receive(ctx, times); err != nil {
			err = fmt.Errorf("lost the connection to %s: %w", s.Name, err)
		} else if len(r.Messages)+len(r.Rejects)+len(r.position) > 0 {
			return r, nil
		}
		if err != nil && ctx.Err() == nil {
			_ = s.disconnect(err) // err says more
			_ = backoff.Wait(ctx, 0)
		}
	}
	return r, ctx.Err()
}

func (s *messageSource) Info() Info {
	return Info{Name: s.Name, Fields: s.fields, Live: true, Endless: true, Partial: s.layout != nil && s.layout.Keyed() && len(s.options.Columns) == 0}
}

func (*messageSource) Widen(error) bool              { return false }
func (*messageSource) Discover(string) (bool, error) { return false, nil }
func (s *messageSource) OrderBy(column string)       { s.timed = column }

func (s *messageSource) Resume(position []byte) error {
	if position != nil && s.link != nil {
		return fmt.Errorf("%s cannot be resumed unless its columns are declared", s.Name)
	}
	if s.resumed = true; position != nil {
		s.position = position
	}
	return nil
}

func (s *messageSource) Pinned() Options { return pinnedOptions(s.schema.Pinned(s.layout)) }

func (s *messageSource) Forget(position []byte) {
	if s.Origin.Forget != nil && position != nil {
		s.Origin.Forget(position)
	}
}

func (s *messageSource) Close() error {
	if s.scanned.Load() {
		return nil
	}
	return s.release()
}

// release leaves the source as if it had just been opened, so that it can be scanned again.
func (s *messageSource) release() error {
	err := s.disconnect(nil)
	if s.sampled = nil; !s.resumed {
		s.Forget(s.position)
		s.position = nil
	}
	s.scanned.Store(false)
	return err
}

// Scan fails if the first connection does. Its first chunk has the position that it starts from.
func (s *messageSource) Scan(ctx context.Context, columns []int) (Scan, error) {
	if err := s.schema.Undecided(columns); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	if s.scanned.Swap(true) {
		return nil, fmt.Errorf("%s is being read already", s.Name)
	}
	if s.link == nil {
		if err := s.connect(ctx); err != nil {
			s.scanned.Store(false)
			return nil, err
		}
	}
	s.sampled = slices.Insert(s.sampled, 0, received{position: s.start})
	return &messageScan{source: s, ctx: ctx, columns: columns, timed: s.timeColumn()}, nil
}

// timeColumn returns the column that most likely holds the event time, or -1.
func (s *messageSource) timeColumn() int {
	return slices.IndexFunc(s.fields, func(f batch.Field) bool {
		if s.timed == "" {
			return f.Type.Kind == batch.Timestamp
		}
		return strings.EqualFold(f.Name, s.timed) && f.Type.Kind.Layout() <= batch.InFloats
	})
}
