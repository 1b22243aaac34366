package terminal

import (
	"cmp"
	"io"
	"time"

	"github.com/riffledb/riffle/internal/chart"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// Charts returns an Output that draws each result to w, or else gives a notice and
// writes its table. If w is a Screen on a terminal, a live chart is redrawn in place.
func Charts(w io.Writer, notice func(string)) engine.Output {
	return spaced(w, func(r engine.Result) (engine.Sink, error) {
		data := chart.NewData(r)
		if data == nil {
			notice("no chart fits: that takes a number, and a time or a name to draw it against")
			return Tables(w)(r)
		}
		c := &charted{Data: data, w: w, live: r.Live}
		if screen, ok := w.(*Screen); ok && screen.out.Terminal() {
			c.screen = screen
		}
		return c, nil
	})
}

type charted struct {
	*chart.Data
	w      io.Writer
	screen *Screen // nil unless on a terminal
	live   bool
	stale  bool
	drawn  time.Time
}

// The least time between two drawings of a live chart: in place, and one after another.
const (
	redrawEvery  = 50 * time.Millisecond
	reprintEvery = time.Second
)

func (c *charted) Lane() op.Lane { return op.Serial(c.Add) }

func (c *charted) End(step op.Step) error {
	if step.Refresh {
		c.Refresh()
	}
	if c.stale = c.live && !step.Last; !step.Last {
		return nil
	}
	var erased error
	if c.screen != nil {
		erased = c.screen.Redraw(nil)
	}
	_, err := io.WriteString(c.w, c.text(false))
	return cmp.Or(erased, err)
}

func (c *charted) Flush() (err error) {
	inPlace := c.screen != nil && c.screen.out.Redraws
	switch {
	case !c.stale:
		return nil
	case inPlace:
		time.Sleep(redrawEvery - time.Since(c.drawn))
		err = c.screen.Redraw([]byte(c.text(true)))
	case time.Since(c.drawn) < reprintEvery:
		return nil
	default:
		_, err = io.WriteString(c.w, c.text(false)+"\n")
	}
	c.stale, c.drawn = false, time.Now()
	return err
}

// text draws the chart. One that is to stay may be higher than the terminal.
func (c *charted) text(frame bool) string {
	page := chart.Page{Width: 80, Height: 42}
	if c.screen != nil {
		width, height := c.screen.out.Size()
		if page.Width, page.Color = width-1, c.screen.out.Color; frame {
			page.Height = height - 2
		}
	}
	return c.Text(page)
}
