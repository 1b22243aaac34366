package connect

import (
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const numbers, days = "n BIGINT, x DOUBLE: 1038|2.5; -7|1234.75", "d DATE: 1; 12"
	for _, c := range []struct {
		text string
		opts Options
		want string
	}{
		{"n,x\r1038,2.5\r-7,1234.75", nil, numbers},
		{"n,x,\n1038,2.5,\n-7,1234.75,\n", nil, numbers},
		{"n,x\n\"1,038\",2.5\n-7,\"1,234.75\"\n", nil, numbers},
		{"n;x\n1.038;2,5\n-7;1.234,75\n", nil, numbers},
		{"n;x\n1 038;2,5\n-7;1\u00a0234,75\n", nil, numbers},
		{"n;x\n1'038;2.5\n-7;1'234.75\n", nil, numbers},
		{"n;x\n1,038;2.5\n-7;1234.75\n", nil, numbers},
		{"n;x\n1.038;2,5\n-7;1234,75\n", Options{"columns": "n INT, x DOUBLE", "decimal": ","}, numbers},
		{"n;k\n1,038;a\n", Options{"decimal": "."}, "n BIGINT, k TEXT: 1038|a"},
		{"n;k\n1,038;a\n", Options{"decimal": ","}, "n DOUBLE, k TEXT: 1.038|a"},
		{"n;k\n1.038;a\n", nil, "n DOUBLE, k TEXT: 1.038|a"},
		{"v;ip;x\n1.200.300;192.168.100.200;1.5\n", nil, "v TEXT, ip TEXT, x DOUBLE: 1.200.300|192.168.100.200|1.5"},
		{"ip;x\n192.168.100.200;1,5\n", nil, "ip TEXT, x DOUBLE: 192.168.100.200|1.5"},
		{"a;b\n1,5;x\n1.5;y\n", nil, "a TEXT, b TEXT: 1,5|x; 1.5|y"},
		{"a, b\n1, x\n", nil, "a BIGINT, b TEXT: 1|x"},
		{"n,c,m\n1,NA,NA\nn/a,FR,-\n?,DE,NA\n", nil, "n BIGINT, c TEXT, m TEXT: 1|NA|NA; NULL|FR|-; NULL|DE|NA"},
		{"d\n02/01/1970\n13/01/1970\n", nil, days},
		{"d\n1/2/1970\n1/13/1970\n", nil, days},
		{"d\n02.01.1970\n13.01.1970\n", nil, days},
		{"d\n2 Jan 1970\n13-January-1970\n", nil, days},
		{"d;\nJan 2, 1970;\nTue, 13 Jan 1970;\n", nil, days},
		{"d\n02/01/1970\n", Options{"date_order": "mdy"}, "d DATE: 31"},
		{"d,e\n02/01/1970,13/01/1970\n", nil, "d DATE, e DATE: 1|12"},
		{"d\n31/02/1970\n", nil, "d TEXT: 31/02/1970"},
		{"s\n13/01/1970-00:00:01\n1/1/1970 12:00:02 AM\n01/Jan/1970:01:00:03 +0100\n", nil, "s TIMESTAMP: 1036801000000; 2000000; 3000000"},
		{"d\n1970/1/2\n1970-1-13\n", nil, days},
		{"u,v,w\n4711-1-2,1970.1.2,1970-1-234\n", nil, "u TEXT, v TEXT, w TEXT: 4711-1-2|1970.1.2|1970-1-234"},
		{"s\n1970/1/1 0:01\n1970.01.01 00:00:02\n19700101T000003.5Z\nThu Jan  1 00:00:04 1970\nThu Jan 01 01:00:05 +0100 1970\n1970-01-01T00:00:06Z\n", nil,
			"s TIMESTAMP: 60000000; 2000000; 3500000; 4000000; 5000000; 6000000"},
		{"t\n12:01 am\n12:00 PM\n", nil, "t TIME: 60000000; 43200000000"},
	} {
		for _, name := range []string{"a.csv", "stdin"} {
			if got := mustScan(t, name, c.text, c.opts).String(); got != c.want {
				t.Errorf("%s %q:\n got %s\nwant %s", name, c.text, got, c.want)
			}
		}
	}
}

func TestTwoMeaningsAreNotGuessed(t *testing.T) {
	for _, name := range []string{"a.csv", "stdin"} {
		_, err := scanWidening(openText(t, name, "d\n02/01/1970\n", nil))
		wantError(t, err, "column d", "date_order")
		_, err = scanWidening(openText(t, name, "n;k\n1,038;a\n", nil))
		wantError(t, err, "column n", "decimal")
	}
}

// A spelling that first shows past the sample is read as if it had shown first.
func TestLateSpellings(t *testing.T) {
	for _, c := range []struct{ usual, late, first, last string }{
		{"02/01/1970", "01/13/1970", "31|k", "12|k"},
		{"1,038", "2,5", "1.038|k", "2.5|k"},
		{"7", "2,5", "7|k", "2.5|k"},
		{"7", "v;w\n8", "7|k", "8|k"},
		{"1970-01-02", "1970-1-3", "1|k", "2|k"},
		{"7", "NA", "7|k", "NULL|k"},
		{"NA", "7", "NULL|k", "7|k"},
		{"2,5", "2.5", "2,5|k", "2.5|k"},
	} {
		rows := mustScan(t, "a.csv", "v;w\n"+strings.Repeat(c.usual+";k\n", 80_000)+c.late+";k\n", nil).rows
		if first, last := rows[0], rows[len(rows)-1]; first != c.first || last != c.last {
			t.Errorf("%s and then %s: got %s and %s", c.usual, c.late, first, last)
		}
	}
}
