package gen

import (
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// The fields of a row of Linear Road's input.
const (
	roadType = iota
	roadTime
	roadVehicle
	roadSpeed
	roadExpressway
	roadLane
	roadDirection
	roadSegment
	roadPosition
	roadQuery
	roadFrom
	roadTo
	roadWeekday
	roadMinute
	roadDay
	roadFields
)

const roadNames = "type time vid spd xway lane dir seg pos qid sinit send dow tod day"

type roadRow [roadFields]int32

// Only some vehicles ask what they spent on an earlier day, so that only they need a history.
// One enters each expressway every askerEvery seconds, and their ids are the multiples of askerStride.
const (
	askerEvery  = 31
	askerStride = 256
	historyDays = 69
)

func roadKinds() []Kind {
	const threeHours = 10800
	params := []Param{
		{Name: "expressways", Default: 1, Min: 1, Max: 1024, Whole: true},
		{Name: "seconds", Default: threeHours, Min: 1, Max: 86400, Whole: true},
		{Name: "ramp", Default: threeHours, Min: 1, Max: 86400, Whole: true},
	}
	return []Kind{
		{Name: "linear-road", Format: "csv", Help: "reports and requests of cars on toll roads", Params: params, New: newRoad},
		{Name: "linear-road/history", Format: "csv", Help: "what some of those cars spent on earlier days", Params: params, New: newRoadHistory},
	}
}

func newRoad(s Settings) (*Stream, error) {
	stream := &Stream{Time: "time", Ends: true, simulate: func() simulation { return newTraffic(s) }}
	for field, name := range strings.Fields(roadNames) {
		stream.columns = append(stream.columns, newColumn(name, batch.Int, func(v *batch.Vector, c *chunk) {
			rows := c.road
			for i, out := 0, v.Ints[:len(rows)]; i < len(rows); i++ {
				out[i] = int64(rows[i][field])
			}
		}))
	}
	return stream, nil
}

// roadHistory says where each vehicle drove on each earlier day, and what it paid.
type roadHistory struct {
	noise       noise
	expressways int64
}

func (s Settings) roadHistory() roadHistory {
	return roadHistory{s.noise("history"), int64(s.Values["expressways"])}
}

func (h roadHistory) of(vehicle, day int64) (expressway, tolls int64) {
	expressway, rest := h.noise.at(vehicle*historyDays + day).pick(h.expressways)
	return expressway, 10 + rest.below(90)
}

func newRoadHistory(s Settings) (*Stream, error) {
	h := s.roadHistory()
	askers := (int64(s.Values["seconds"]) + askerEvery - 1) / askerEvery * h.expressways
	stream := &Stream{Ends: true, rows: askers * historyDays}
	for field, name := range strings.Fields("vid day xway tolls") {
		stream.columns = append(stream.columns, newColumn(name, batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				row := c.first + int64(i)
				vehicle, day := row/historyDays*askerStride, row%historyDays+1
				expressway, tolls := h.of(vehicle, day)
				v.Ints[i] = [...]int64{vehicle, day, expressway, tolls}[field]
			}
		}))
	}
	return stream, nil
}
