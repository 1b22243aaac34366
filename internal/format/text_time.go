package format

import (
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// timestampWriter writes timestamps, remembering the text of the last one's date.
type timestampWriter struct {
	clock   zoneClock
	day     int64
	date    [24]byte
	dateLen int
}

func (w *timestampWriter) append(buf []byte, t int64) []byte {
	// RFC 3339 has no seconds in an offset, as some zones had before standard time.
	minutes := w.clock.offsetAt(t) / batch.Minute
	day, micros := splitDay(t + minutes*batch.Minute)
	if day != w.day || w.dateLen == 0 {
		w.day, w.dateLen = day, copy(w.date[:], appendDateText(buf, day)[len(buf):])
	}
	buf = appendClockText(append(append(buf, w.date[:w.dateLen]...), 'T'), uint64(micros))
	sign := byte('+')
	switch {
	case minutes == 0:
		return append(buf, 'Z')
	case minutes < 0:
		sign, minutes = '-', -minutes
	}
	buf = appendTwoDigits(append(buf, sign), uint64(minutes/60))
	return appendTwoDigits(append(buf, ':'), uint64(minutes%60))
}

// appendTwoDigits appends x, which is below 100.
func appendTwoDigits(buf []byte, x uint64) []byte {
	return append(buf, '0'+byte(x/10), '0'+byte(x%10))
}

func appendDateText(buf []byte, days int64) []byte {
	t := time.Unix(days*(batch.Day/batch.Second), 0).UTC()
	year, month, day := t.Date()
	if year < 1000 {
		return t.AppendFormat(buf, time.DateOnly)
	}
	buf = appendUintText(buf, uint64(year))
	buf = appendTwoDigits(append(buf, '-'), uint64(month))
	return appendTwoDigits(append(buf, '-'), uint64(day))
}

// appendClockText appends hh:mm:ss, with more digits for the hours if they need
// them, and a fraction if there is one.
func appendClockText(buf []byte, micros uint64) []byte {
	seconds, fraction := micros/1e6, micros%1e6
	hours := seconds / 3600
	if seconds -= hours * 3600; hours >= 100 {
		buf, hours = appendUintText(buf, hours/100), hours%100
	}
	w := hours | seconds/60<<24 | seconds%60<<48
	tens := w * 103 >> 10 & 0x000f00000f00000f
	if buf = appendWord(buf, tens|(w-tens*10)<<8|zeroClock, 8); fraction != 0 {
		buf = appendMillionths(buf, fraction)
	}
	return buf
}

// zeroClock is the text 00:00:00 as a word.
const zeroClock = 0x30303a30303a3030

// appendIntervalText appends a period as in "1 year 2 months 3 days 04:05:06".
func appendIntervalText(buf []byte, p batch.Period) []byte {
	start := len(buf)
	units := [...]string{" year", " month", " day"}
	for i, n := range [...]int64{p.Months / 12, p.Months % 12, p.Days} {
		if n == 0 {
			continue
		}
		if buf = append(appendIntText(buf, n), units[i]...); n != 1 && n != -1 {
			buf = append(buf, 's')
		}
		buf = append(buf, ' ')
	}
	if p.Micros == 0 && len(buf) > start {
		return buf[:len(buf)-1]
	}
	return appendClockText(appendSign(buf, p.Micros))
}
