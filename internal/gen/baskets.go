package gen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

func basketsKind() Kind {
	return Kind{
		Name: "baskets", Format: "baskets", Help: "shopping baskets, with patterns that come and go",
		Params: []Param{
			perSecond(1000),
			{Name: "length", Default: 10, Min: 1, Max: 1000},
			{Name: "items", Default: 1000, Min: 10, Max: 1e6, Whole: true},
			{Name: "patterns", Default: 8, Min: 0, Max: 1e4, Whole: true},
			{Name: "drift", Default: 500000, Min: 100, Max: 1e15, Whole: true},
		},
		New: newBaskets,
	}
}

// baskets makes each basket from at most one planted pattern, filled up with
// items drawn by popularity. The patterns live in slots. Each fades in, stays and
// fades out over its life, and then a new one takes its slot; the slots take turns.
type baskets struct {
	names      *words
	popularity zipf
	length     float64
	slots      int64
	life       int64 // in rows

	shapes, fillers, patterns noise
}

func newBaskets(s Settings) (*Stream, error) {
	items, length := int(s.Values["items"]), s.Values["length"]
	if 4*length > float64(items) {
		return nil, fmt.Errorf("baskets of length %v need at least %v items; lower length or raise items", length, 4*length)
	}
	b := &baskets{
		names: productNames(items), popularity: newZipf(items, 10), length: length,
		slots: int64(s.Values["patterns"]), life: int64(s.Values["drift"]),
		shapes: s.noise("shapes"), fillers: s.noise("fillers"), patterns: s.noise("patterns"),
	}
	return timed(s, 1, column{batch.Field{Name: "items", Type: batch.ArrayOf(batch.Text.Type())}, b.fill}), nil
}

const maxPattern = 4 // items

func (b *baskets) fill(v *batch.Vector, c *chunk) {
	names := b.names.spans
	c.lastSeen = batch.Extend(c.lastSeen, len(names))
	lastSeen, items, end := c.lastSeen, v.Elem.Spans[:0], 0
	for i := range v.Spans {
		row, start := c.first+int64(i), end
		shape := b.shapes.at(row)
		// From 1 to twice the mean less 1, most often near the mean, and rounded at random.
		size := 1 + int((b.length-1)*(1+shape.bell()/3)+b.shapes.at(^row).unit())
		items = batch.Reserve(items[:start], size+maxPattern)[:start+size+maxPattern]
		c.visits++
		visit := c.visits
		add := func(item int64) { // unless the basket has it
			items[end] = names[item]
			if lastSeen[item] != visit {
				end++
			}
			lastSeen[item] = visit
		}
		fillers := b.fillers.table(row)
		if pattern, ok := b.pattern(row, fillers.at(-1)); ok {
			for k := range 2 + pattern.at(-1).below(maxPattern-1) {
				add(pattern.at(k).below(int64(len(names))))
			}
		}
		for k := int64(0); end < start+size; k++ {
			add(b.popularity.rank(fillers.at(k)))
		}
		v.Spans[i] = batch.SpanOf(start, end-start)
	}
	v.Elem.Spans = items[:end]
	v.Elem.ShareData(b.names.data)
}

// pattern returns the table that the row's pattern draws its items from, if it has one.
func (b *baskets) pattern(row int64, d draw) (noise, bool) {
	if b.slots == 0 {
		return 0, false
	}
	slot, d := d.pick(b.slots)
	shifted := row + slot*(b.life/b.slots)
	generation, age := shifted/b.life, shifted%b.life
	// A pattern fades for a quarter of its life at each end, and at full strength takes half its chances.
	strength := min(4*age, b.life, 4*(b.life-age))
	return b.patterns.table(slot).table(generation), d.below(2*b.life) < strength
}

// productNames returns n names: plain goods, then varieties, then numbered varieties.
func productNames(n int) *words {
	goods := strings.Fields(`milk bread eggs bananas butter cheese apples coffee yogurt chicken tomatoes rice pasta
		onions potatoes juice beer cereal tea sugar carrots ham wine chips flour lettuce oranges beef soap water
		cookies bacon lemons garlic salmon honey beans peppers oats cream grapes tuna jam pizza soup salt olives
		berries nuts spinach ketchup sausages mustard pears crackers tofu noodles corn peas melon shrimp bagels
		cola cocoa lentils vinegar mango celery basil ginger limes salsa hummus muffins pickles raisins plums
		turkey pesto waffles popcorn cider leeks kale figs dates mint syrup peaches cherries cabbage radishes
		pretzels granola almonds sardines yeast pumpkin avocados tortillas`)
	varieties := strings.Fields(`fresh organic frozen local mini large light smoked dried classic spicy budget`)
	return newWords(n, func(buf []byte, i int) []byte {
		variety := i/len(goods) - 1
		if variety >= 0 {
			buf = append(append(buf, varieties[variety%len(varieties)]...), '-')
		}
		if buf = append(buf, goods[i%len(goods)]...); variety >= len(varieties) {
			buf = strconv.AppendInt(append(buf, '-'), int64(1+variety/len(varieties)), 10)
		}
		return buf
	})
}
