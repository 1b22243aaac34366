package site

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// A sheet is the questions that one party is asked in one round, each about a group.
type sheet struct {
	groups    *batch.Batch // of cut.groupTypes
	questions []*mine.Question
}

func (s sheet) encode() []byte {
	var e batch.Encoder
	e.Bytes(encodeRows(s.groups))
	for _, q := range s.questions {
		agg.EncodeQuestion(&e, q)
	}
	return e.Buf
}

func (c *cut) decodeSheet(body []byte) (s sheet, err error) {
	d := &batch.Decoder{Buf: body}
	if s.groups, err = decodeRows(d.Bytes(), c.groupTypes()); err != nil {
		return s, err
	}
	for i := 0; i < s.groups.Len && d.Err == nil; i++ {
		if set := s.groups.Cols[len(c.Keys)].Ints[i]; set < 1 || set > int64(len(c.Sets)) {
			d.Fail()
		}
		s.questions = append(s.questions, agg.DecodeQuestion(d))
	}
	return s, d.Err
}

func encodeAnswers(answers []*mine.Answer) []byte {
	var e batch.Encoder
	for _, a := range answers {
		agg.EncodeAnswer(&e, a)
	}
	return e.Buf
}

// decodeAnswers reads what answerSheet gave for the sheet.
func (s sheet) decodeAnswers(body []byte) ([]*mine.Answer, error) {
	d, answers := &batch.Decoder{Buf: body}, make([]*mine.Answer, len(s.questions))
	for i, q := range s.questions {
		answers[i] = agg.DecodeAnswer(d)
		for k := 0; q.Among && k < len(answers[i].Names); k++ {
			at, _ := binary.Uvarint([]byte(answers[i].Names[k]))
			if at >= uint64(len(q.Names)) {
				return nil, batch.ErrCorrupt
			}
			answers[i].Names[k] = q.Names[at]
		}
	}
	return answers, d.Err
}

var errAbandoned = errors.New("the rounds were abandoned")

// converse runs the rounds of many groups in step, so that their number does not grow with
// the groups. conduct runs those of one group with the parties that have it, as holders
// lists them. round puts a sheet to each of all the parties, or to none where it is empty.
func converse(groups *batch.Batch, holders [][]int, parties int, conduct func(group int, with mine.Parties) (*mine.Answer, error),
	round func([]sheet) ([][]*mine.Answer, error)) ([]*mine.Answer, error) {
	results, answers := make([]*mine.Answer, groups.Len), make([][]*mine.Answer, groups.Len)
	resume := make([]func() ([]*mine.Question, bool), groups.Len)
	var failure error
	for g := range resume {
		var stop func()
		resume[g], stop = iter.Pull(func(yield func([]*mine.Question) bool) {
			var err error
			results[g], err = conduct(g, mine.Parties{Count: len(holders[g]), Ask: func(questions []*mine.Question) ([]*mine.Answer, error) {
				if answers[g] = make([]*mine.Answer, len(questions)); !yield(questions) {
					return nil, errAbandoned
				}
				return answers[g], nil
			}})
			failure = cmp.Or(failure, err)
		})
		defer stop()
	}
	for {
		sheets, rows, places := make([]sheet, parties), make([][]int32, parties), make([][]**mine.Answer, parties)
		asking := false
		for g := range resume {
			questions, more := resume[g]()
			asking = asking || more
			for i, q := range questions {
				if p := holders[g][i]; q != nil {
					sheets[p].questions, rows[p], places[p] = append(sheets[p].questions, q), append(rows[p], int32(g)), append(places[p], &answers[g][i])
				}
			}
		}
		if failure != nil || !asking {
			return results, failure
		}
		for p := range sheets {
			sheets[p].groups = batch.New(groups.Types())
			sheets[p].groups.Gather(groups, rows[p])
		}
		replies, err := round(sheets)
		if err != nil {
			return nil, err
		}
		for p := range places {
			for i, place := range places[p] {
				*place = replies[p][i]
			}
		}
	}
}

// answerSheet decodes a sheet, and encodes the answers to it.
func (c *cut) answerSheet(body []byte, answer func(sheet) ([]*mine.Answer, error)) ([]byte, error) {
	s, err := c.decodeSheet(body)
	if err != nil || c.rounds < 0 {
		return nil, cmp.Or(err, errProtocol)
	}
	answers, err := answer(s)
	if err != nil {
		return nil, err
	}
	for i, q := range s.questions {
		if q.Among { // the asker has the names, so their places will do
			places := make(map[string]string, len(q.Names))
			for at, name := range q.Names {
				places[name] = string(binary.AppendUvarint(nil, uint64(at)))
			}
			for k, name := range answers[i].Names {
				answers[i].Names[k] = places[name]
			}
		}
	}
	return encodeAnswers(answers), nil
}
