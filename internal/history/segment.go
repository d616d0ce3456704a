package history

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
)

// A segment is a file of figures. A record of names adds series to its list, one key to a line. A
// record of figures has a time, and for each series in the list either a value or its lowest,
// highest and mean, as float32s. NaN stands for none.
const (
	namesRecord   = 'n'
	valuesRecord  = '1'
	rangesRecord  = '3'
	figuresOffset = 1 + 8
)

type segment struct {
	path   string
	end    int
	keys   []string
	frames []frame
}

type frame []byte

// Point is a figure at a time, or its range over the hour or the day that begins then.
type Point struct {
	Time           time.Time
	Min, Max, Mean float64
}

func readSegment(path string) (*segment, error) {
	payloads, end, err := readRecords(path)
	s := &segment{path: path, end: end}
	for _, payload := range payloads {
		if payload[0] == namesRecord {
			s.keys = append(s.keys, strings.Split(string(payload[1:]), "\n")...)
		} else if len(payload) >= figuresOffset {
			s.frames = append(s.frames, payload)
		}
	}
	return s, err
}

func (f frame) time() time.Time { return time.UnixMilli(int64(binary.LittleEndian.Uint64(f[1:]))) }

// point returns that of the series at an index in the segment's list, if the frame has one.
func (f frame) point(index int) (p Point, ok bool) {
	width := int(f[0] - '0')
	at := figuresOffset + 4*width*index
	if at+4*width > len(f) {
		return p, false
	}
	figure := func(i int) float64 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(f[at+4*min(i, width-1):])))
	}
	return Point{f.time(), figure(0), figure(1), figure(2)}, !math.IsNaN(figure(0))
}

// add appends a frame, over anything that is torn.
func (s *segment) add(kind byte, at time.Time, points map[string]Point) error {
	listed := make(map[string]bool, len(s.keys))
	for _, key := range s.keys {
		listed[key] = true
	}
	var data []byte
	known := len(s.keys)
	for key := range points {
		if !listed[key] {
			s.keys = append(s.keys, key)
		}
	}
	if len(s.keys) > known {
		data = appendRecord(data, append([]byte{namesRecord}, strings.Join(s.keys[known:], "\n")...))
	}
	f := binary.LittleEndian.AppendUint64([]byte{kind}, uint64(at.UnixMilli()))
	for _, key := range s.keys {
		p, has := points[key]
		if !has {
			p.Min = math.NaN()
		}
		for _, figure := range []float64{p.Min, p.Max, p.Mean}[:kind-'0'] {
			f = binary.LittleEndian.AppendUint32(f, math.Float32bits(float32(figure)))
		}
	}
	return writeAt(s.path, appendRecord(data, f), s.end, true)
}

// summary gives each series' range over the whole segment.
func (s *segment) summary() map[string]Point {
	points := make(map[string]Point, len(s.keys))
	var own []Point
	for i, key := range s.keys {
		own = own[:0]
		for _, f := range s.frames {
			if p, ok := f.point(i); ok {
				own = append(own, p)
			}
		}
		if len(own) > 0 {
			points[key] = Merge(own)
		}
	}
	return points
}

// Merge gives the range of some points, at the time of the first.
func Merge(points []Point) Point {
	all := Point{Time: points[0].Time, Min: math.Inf(1), Max: math.Inf(-1)}
	for _, p := range points {
		all.Min, all.Max, all.Mean = min(all.Min, p.Min), max(all.Max, p.Max), all.Mean+p.Mean/float64(len(points))
	}
	return all
}
