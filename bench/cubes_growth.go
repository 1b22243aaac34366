package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
)

const growthYears = 10

// cubeGrowth feeds a cube of each tilt for ten years, a year at a time, and weighs its data folder.
func (b *bench) cubeGrowth() error {
	var columns []string
	for year := range growthYears {
		columns = append(columns, fmt.Sprint(year+1))
	}
	t := b.table("The KB in the data folder of a cube of sums and quantiles with 200 cells, after each year of rows.", columns...)
	var names []string
	var curves [][]float64
	for _, tilt := range []string{"natural", "logarithmic", "pyramidal"} {
		t.run("growth "+tilt, func() (cells []string, _ error) {
			sizes, err := b.tenYears(tilt)
			if err != nil {
				return nil, err
			}
			for _, size := range sizes {
				cells = append(cells, fmt.Sprintf("%.0f", size))
			}
			names, curves = append(names, tilt), append(curves, sizes)
			return cells, nil
		})
	}
	if len(curves) == 0 {
		return nil
	}
	path := filepath.Join(b.dir, "cubes.svg")
	b.printf("\nThe plot is %s.\n", path)
	return os.WriteFile(path, []byte(growthPlot(names, curves)), 0o644)
}

func (b *bench) tenYears(tilt string) (kilobytes []float64, err error) {
	dir, err := os.MkdirTemp(b.dir, "growth")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	script := "CREATE STREAM s (time TIMESTAMP, region TEXT, city TEXT, host TEXT, bytes BIGINT, latency BIGINT) WITH (retain => 0);" +
		createCube("tilt => "+literal(tilt), cubeSums+", approx_quantile(latency, 0.99, error => 0.05)", "s") + ";"
	rows := b.scaled(300_000)
	for year := range growthYears {
		script += fmt.Sprintf("INSERT INTO s SELECT time - INTERVAL %d YEAR, region, city, host, bytes, latency FROM (%s);", 11-year, requests(rows, 365))
		if got, err := b.riffle(script+"SELECT count(*) AS n FROM c", "--data", dir).text(); err != nil {
			return nil, err
		} else if got != fmt.Sprintf("n\n%d", rows*(year+1)) {
			return nil, fmt.Errorf("after %d years of %d rows the cube counts %q", year+1, rows, got)
		}
		bytes, err := folderBytes(dir)
		if err != nil {
			return nil, err
		}
		kilobytes, script = append(kilobytes, float64(bytes)/1000), ""
	}
	return kilobytes, nil
}

// growthPlot returns SVG of some curves of kilobytes by year, on linear axes.
func growthPlot(names []string, curves [][]float64) string {
	var svg strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%d" font-family="sans-serif" font-size="12" fill="#333">`, panelWidth, panelHeight, 3*panelWidth/2)
	line(`<rect width="100%%" height="100%%" fill="white"/>`)
	line(`<text x="%d" y="24" font-size="13" font-weight="bold">Size of the data folder, by years of rows</text>`, chartLeft)
	most := 1.0
	for _, sizes := range curves {
		for _, size := range sizes {
			most = max(most, size)
		}
	}
	step := math.Pow(10, math.Floor(math.Log10(most/1.5)))
	if most/step > 8 {
		step *= 2
	}
	x, y := axis{0, growthYears, chartLeft, chartRight}, axis{0, step * math.Ceil(most/step), chartBottom, chartTop}
	for year := range growthYears + 1 {
		x.rule(&svg, float64(year), fmt.Sprint(year))
	}
	for size := 0.0; size <= y.most; size += step {
		y.rule(&svg, size, fmt.Sprintf("%.0f KB", size))
	}
	for i, sizes := range curves {
		var places [][2]float64
		for year, size := range sizes {
			places = append(places, [2]float64{x.at(float64(year + 1)), y.at(size)})
		}
		drawCurve(&svg, i, names[i], places)
	}
	return svg.String() + "</svg>\n"
}
