package agg

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
)

// A saved model is modelMark, a byte for the version, and what a batch.Codec makes of a
// head and a Model. The codec adds checksums.
const (
	modelMark    = "RFLM"
	modelVersion = 1
)

// head says what a saved model is for.
type head struct {
	family   string
	label    batch.Type
	features []batch.Field
}

func (h *head) persist(c *batch.Codec) {
	plain := func(t *batch.Type) {
		kind, scale := c.Count(int(t.Kind)), c.Count(int(t.Scale))
		if c.Check(kind < int(batch.Array) && scale <= batch.MaxDigits) && c.Loading() {
			*t = batch.Type{Kind: batch.Kind(kind), Scale: uint8(scale)}
		}
	}
	c.Text(&h.family)
	plain(&h.label)
	batch.Each(c, &h.features, func(f *batch.Field) {
		c.Text(&f.Name)
		plain(&f.Type)
	})
}

var errDamagedModel = errors.New("the model is cut short or damaged; save it again")

// readHead returns the head of a saved model, and the codec from which to load the rest.
func readHead(saved []byte, family string) (h head, c *batch.Codec, err error) {
	rest, marked := bytes.CutPrefix(saved, []byte(modelMark))
	switch {
	case !marked || len(rest) == 0:
		return h, nil, errors.New("this is not a model; classify_model, anomaly_model and drift_model make them")
	case rest[0] != modelVersion:
		return h, nil, fmt.Errorf("the model is of version %d, and this riffle reads version %d; upgrade riffle", rest[0], modelVersion)
	}
	c = batch.Loading(bytes.NewReader(rest[1:]))
	if h.persist(c); c.Err() != nil {
		return h, nil, errDamagedModel
	}
	if h.family != family {
		return h, nil, fmt.Errorf("the model is for %s, not for %s", h.family, family)
	}
	return h, c, nil
}

// Save returns a model as bytes that every later release can load.
func (l *Learner) Save(m Model) []byte {
	buf := bytes.NewBuffer(append([]byte(modelMark), modelVersion))
	c := batch.Saving(buf)
	l.head.persist(c)
	m.Persist(c)
	_ = c.Close() // a buffer takes all that it is given
	return buf.Bytes()
}

// Load returns the model that Save made, with the settings that it had then.
func (l *Learner) Load(saved []byte) (Model, error) {
	h, c, err := readHead(saved, l.head.family)
	if err != nil {
		return nil, err
	}
	if !h.label.Equal(l.head.label) || !batch.RowOf(h.features...).Equal(batch.RowOf(l.head.features...)) {
		return nil, errors.New("the models were trained on different columns; load them in different calls")
	}
	m := l.New()
	if m.Persist(c); c.Close() != nil {
		return nil, errDamagedModel
	}
	if l.suits != nil {
		err = l.suits(m)
	}
	return m, err
}
