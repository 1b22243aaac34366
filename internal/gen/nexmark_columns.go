package gen

import (
	"math"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

const (
	nexmarkTime = "dateTime"
	firstID     = 1000
	letterPool  = 1 << 18
)

// nexmark makes the columns of the three tables, as functions of an event's number.
type nexmark struct {
	Settings
	letters []byte // free text is a random stretch of these
}

func newNexmark(s Settings) *nexmark {
	n, t := &nexmark{s, make([]byte, 0, letterPool+1024)}, s.noise("letters")
	for len(n.letters) < letterPool+512 { // past the longest stretch
		n.letters = appendLetters(n.letters, t.at(int64(len(n.letters))), 8)
	}
	return n
}

// newestPerson and newestAuction count from 0, and include the event itself.
func newestPerson(event int64) int64 { return event / nexmarkRound }

func newestAuction(event int64) int64 { return event/nexmarkRound*3 + min(event%nexmarkRound, 3) - 1 }

func (n *nexmark) personColumns() []eventColumn {
	firsts := strings.Fields("Ada Bruno Chen Dara Emil Farah Goran Hana Ivan Julia Kofi")
	lasts := strings.Fields("Abara Berg Costa Dubois Evans Fischer Gupta Haddad Ito")
	names := newWords(len(firsts)*len(lasts), func(buf []byte, i int) []byte {
		return append(buf, firsts[i%len(firsts)]+" "+lasts[i/len(firsts)]...)
	})
	cities := wordsOf("Phoenix,Tucson,Los Angeles,San Francisco,Boise,Portland,Bend,Seattle,Spokane,Cheyenne")
	states := wordsOf("AZ,CA,ID,OR,WA,WY")
	nameNoise, cityNoise, stateNoise := n.noise("name"), n.noise("city"), n.noise("state")
	emails, cards, extras := n.noise("emailAddress"), n.noise("creditCard"), n.noise("person extra")
	const email, card = len("abcdefg@abcde.com"), len("0000 0000 0000 0000")
	return []eventColumn{
		{"id", batch.Int, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Ints[e.row] = firstID + newestPerson(e.number)
			}
		}},
		chosenWord("name", names, nameNoise),
		{"emailAddress", batch.Text, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Spans[e.row] = batch.SpanOf(len(v.Data), email)
				v.Data = append(appendLetters(v.Data, emails.at(e.number), 7), '@')
				v.Data = append(appendLetters(v.Data, emails.at(^e.number), 5), ".com"...)
			}
		}},
		{"creditCard", batch.Text, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Spans[e.row] = batch.SpanOf(len(v.Data), card)
				for group := range int64(4) {
					x := uint32(cards.at(4*e.number + group).below(10000))
					v.Data = append(v.Data, '0'+byte(x/1000), '0'+byte(x/100%10), '0'+byte(x/10%10), '0'+byte(x%10), ' ')
				}
			}
		}},
		chosenWord("city", cities, cityNoise),
		chosenWord("state", states, stateNoise),
		n.dateTime(),
		{"extra", batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(n.letters)
			for _, e := range events {
				size := 8 + names.any(nameNoise.at(e.number)).Len() + email + card + cities.any(cityNoise.at(e.number)).Len() + 2
				v.Spans[e.row] = padding(extras.at(e.number), 200-size)
			}
		}},
	}
}

func (n *nexmark) auctionColumns() []eventColumn {
	items, descriptions, extras := n.noise("itemName"), n.noise("description"), n.noise("auction extra")
	item := func(event int64) batch.Span { return stretch(items.at(event), 3, 19) }
	description := func(event int64) batch.Span { return stretch(descriptions.at(event), 3, 99) }
	initialBids, reserves, lives, categories := n.noise("initialBid"), n.noise("reserve"), n.noise("expires"), n.noise("category")
	clock := n.clock()
	longestLife := max(1, int64(2*1666*1000/float64(clock))) // in milliseconds
	return []eventColumn{
		{"id", batch.Int, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Ints[e.row] = firstID + newestAuction(e.number)
			}
		}},
		{"itemName", batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(n.letters)
			for _, e := range events {
				v.Spans[e.row] = item(e.number)
			}
		}},
		{"description", batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(n.letters)
			for _, e := range events {
				v.Spans[e.row] = description(e.number)
			}
		}},
		prices("initialBid", initialBids),
		{"reserve", batch.Int, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Ints[e.row] = price(initialBids.at(e.number)) + price(reserves.at(e.number))
			}
		}},
		n.dateTime(),
		{"expires", batch.Timestamp, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Ints[e.row] = (clock.at(e.number)/1000 + 1 + lives.at(e.number).below(longestLife)) * 1000
			}
		}},
		n.people("seller", 0),
		{"category", batch.Int, func(v *batch.Vector, events []event) {
			for _, e := range events {
				v.Ints[e.row] = 10 + categories.at(e.number).below(5)
			}
		}},
		{"extra", batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(n.letters)
			for _, e := range events {
				v.Spans[e.row] = padding(extras.at(e.number), 500-6*8-item(e.number).Len()-description(e.number).Len())
			}
		}},
	}
}

func (n *nexmark) bidColumns() []eventColumn {
	auctions, channels, extras := n.noise("auction"), n.noise("channel"), n.noise("bid extra")
	names, urls := n.channels()
	byChannel := func(name string, w *words) eventColumn {
		return eventColumn{name, batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(w.data)
			for _, e := range events {
				hot, rest := channels.at(e.number).pick(2)
				v.Spans[e.row] = w.spans[either(hot, hotChannels+rest.below(numberedChannels), rest.below(hotChannels))]
			}
		}}
	}
	return []eventColumn{
		{"auction", batch.Int, func(v *batch.Vector, events []event) {
			for _, e := range events {
				newest := newestAuction(e.number)
				oldest := max(newest-100, 0)
				hot, rest := auctions.at(e.number).pick(2)
				v.Ints[e.row] = firstID + either(hot, oldest+rest.below(newest+11-oldest), newest/100*100)
			}
		}},
		n.people("bidder", 1),
		prices("price", n.noise("price")),
		byChannel("channel", names),
		byChannel("url", urls),
		n.dateTime(),
		{"extra", batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(n.letters)
			for _, e := range events {
				v.Spans[e.row] = padding(extras.at(e.number), 68)
			}
		}},
	}
}

const (
	hotChannels      = 4
	numberedChannels = 10000
)

// channels returns the name and the URL of each channel, the hot ones first.
func (n *nexmark) channels() (names, urls *words) {
	names = newWords(hotChannels+numberedChannels, func(buf []byte, i int) []byte {
		if i < hotChannels {
			return append(buf, [...]string{"Google", "Facebook", "Baidu", "Apple"}[i]...)
		}
		return strconv.AppendInt(append(buf, "channel-"...), int64(i-hotChannels), 10)
	})
	paths := n.noise("url")
	urls = newWords(len(names.spans), func(buf []byte, i int) []byte {
		t := paths.table(int64(i))
		buf = append(buf, "https://www.nexmark.com/"...)
		for part := range int64(3) {
			more, rest := t.at(part).pick(2)
			buf = append(appendLetters(buf, rest, 3+more), '/')
		}
		if buf = append(buf, "item.htm?query=1"...); i >= hotChannels && t.at(3).below(10) > 0 {
			buf = strconv.AppendInt(append(buf, "&channel_id="...), int64(i-hotChannels), 10)
		}
		return buf
	})
	return names, urls
}

func (n *nexmark) dateTime() eventColumn {
	clock := n.clock()
	return eventColumn{nexmarkTime, batch.Timestamp, func(v *batch.Vector, events []event) {
		for _, e := range events {
			v.Ints[e.row] = clock.at(e.number) / 1000 * 1000
		}
	}}
}

// people returns a column that three times in four is the hot person of the
// latest hundred, and otherwise one of the newest thousand or the next ten.
func (n *nexmark) people(name string, hotPlace int64) eventColumn {
	t := n.noise(name)
	return eventColumn{name, batch.Int, func(v *batch.Vector, events []event) {
		for _, e := range events {
			newest := newestPerson(e.number)
			oldest := max(newest-999, 0)
			hot, rest := t.at(e.number).pick(4)
			v.Ints[e.row] = firstID + either((hot+3)/4, oldest+rest.below(newest+11-oldest), newest/100*100+hotPlace)
		}
	}}
}

// either returns a if which is 0 and b if it is 1, with no branch to mispredict.
func either(which, a, b int64) int64 { return a + which*(b-a) }

func chosenWord(name string, w *words, t noise) eventColumn {
	return eventColumn{name, batch.Text, func(v *batch.Vector, events []event) {
		v.ShareData(w.data)
		for _, e := range events {
			v.Spans[e.row] = w.any(t.at(e.number))
		}
	}}
}

func prices(name string, t noise) eventColumn {
	return eventColumn{name, batch.Int, func(v *batch.Vector, events []event) {
		for _, e := range events {
			v.Ints[e.row] = price(t.at(e.number))
		}
	}}
}

// price is in cents, from a dollar to a million, with each order of magnitude as likely.
func price(d draw) int64 { return int64(100*math.Exp(6*math.Ln10*d.unit()) + 0.5) }

// stretch returns from shortest to longest of the letters.
func stretch(d draw, shortest, longest int) batch.Span {
	more, rest := d.pick(int64(longest - shortest + 1))
	return batch.SpanOf(int(rest.below(letterPool)), shortest+int(more))
}

// padding returns about size letters, give or take a fifth.
func padding(d draw, size int) batch.Span { return stretch(d, size-size/5, size+size/5) }
