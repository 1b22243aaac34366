package site

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffledb/riffle/internal/engine"
)

// silence is how long a caller waits for any sign of life. One who is working gives four signs in that time.
const silence = 2 * time.Second

// More marks on the first byte of a message of a link.
const (
	replying byte = 1 << (iota + 2)
	working
)

func linkSubject(to, from, call string) string { return "riffle.to." + to + "." + from + "." + call }

// errSilent is the error of a call that no one answered.
var errSilent = errors.New("it does not answer")

// A link makes and answers calls of any size and length over NATS. A call may be lost or
// be answered in vain, so none changes anything that repeating it would change again.
type link struct {
	packer
	ctx    context.Context
	conn   *nats.Conn
	name   string
	answer func(ctx context.Context, from string, r *request, body []byte) (*reply, []byte, error)
	tasks  *group

	mu       sync.Mutex
	last     int64                   // numbers the calls; it starts at the time, so that no restart repeats one
	calls    map[string]*outgoing    // by the subject of the reply
	arriving map[string]*halfArrived // by the subject of the request
}

type outgoing struct {
	assembly
	sign chan struct{}
	done chan []byte // takes the reply, or nil if there is no one to give one
}

type halfArrived struct {
	assembly
	at time.Time
}

// open starts to take calls, and the replies to its own.
func (l *link) open() error {
	l.last, l.calls, l.arriving = time.Now().UnixMicro(), map[string]*outgoing{}, map[string]*halfArrived{}
	sub, err := l.conn.Subscribe(linkSubject(l.name, "*", "*"), l.receive)
	if err != nil {
		return err
	}
	return sub.SetPendingLimits(-1, -1)
}

// call sends a request and waits for the reply, whose Bytes it sets to those of both.
func (l *link) call(ctx context.Context, to string, r *request, body []byte) (*reply, []byte, error) {
	c := &outgoing{sign: make(chan struct{}, 1), done: make(chan []byte, 1)}
	l.mu.Lock()
	l.last++
	id := strconv.FormatInt(l.last, 36)
	back := linkSubject(l.name, to, id)
	l.calls[back] = c
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, back)
	}()
	parcel := l.pack(r, body)
	if err := l.send(linkSubject(to, l.name, id), back, parcel, 0); err != nil {
		return nil, nil, errSilent
	}
	for timer := time.NewTimer(silence); ; timer.Reset(silence) {
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-timer.C:
			return nil, nil, errSilent
		case <-c.sign:
		case answer := <-c.done:
			if answer == nil {
				return nil, nil, errSilent
			}
			got := &reply{bytes: int64(len(parcel) + len(answer))}
			body, err := l.unpack(answer, got)
			if err == nil && got.Error != "" {
				err = errors.New(got.Error)
			}
			return got, body, err
		}
	}
}

func (l *link) send(subject, back string, parcel []byte, marks byte) error {
	for _, piece := range pieces(parcel, l.conn.MaxPayload(), marks) {
		if err := l.conn.PublishMsg(&nats.Msg{Subject: subject, Reply: back, Data: piece}); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) receive(m *nats.Msg) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(m.Data) == 0 || m.Data[0]&(replying|working) != 0 { // the server sends an empty message if no one listens
		if c := l.calls[m.Subject]; c != nil {
			if parcel := c.add(m.Data); parcel != nil || len(m.Data) == 0 {
				c.done <- parcel
				delete(l.calls, m.Subject)
			} else {
				signal(c.sign)
			}
		}
		return
	}
	parts := strings.Split(m.Subject, ".")
	from, back := parts[3], linkSubject(parts[3], l.name, parts[4])
	half := l.arriving[m.Subject]
	if half == nil {
		half = new(halfArrived)
	}
	if parcel := half.add(m.Data); parcel != nil {
		delete(l.arriving, m.Subject)
		l.tasks.Go(func() { l.serve(from, back, parcel) })
		return
	}
	half.at, l.arriving[m.Subject] = time.Now(), half
	_ = l.conn.Publish(back, []byte{working}) // if it is lost, the caller gives up
	for subject, other := range l.arriving {
		if time.Since(other.at) > 2*silence {
			delete(l.arriving, subject)
		}
	}
}

// serve answers one request, and gives signs of life meanwhile.
func (l *link) serve(from, back string, parcel []byte) {
	ctx, done := context.WithCancel(l.ctx)
	defer done()
	l.tasks.Go(func() {
		for sleep(ctx, silence/4, nil) {
			_ = l.conn.Publish(back, []byte{working})
		}
	})
	answer, body, err := l.attempt(ctx, from, parcel)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		answer, body = &reply{Error: err.Error()}, nil
	}
	_ = l.send(back, "", l.pack(answer, body), replying)
}

func (l *link) attempt(ctx context.Context, from string, parcel []byte) (_ *reply, _ []byte, err error) {
	defer engine.Rescue(&err)
	var r request
	body, err := l.unpack(parcel, &r)
	if err != nil {
		return nil, nil, fmt.Errorf("the request of %s cannot be read: %w", from, err)
	}
	return l.answer(ctx, from, &r, body)
}
