// This file picks the moments by which a stretch of footage can be recognised in any cut of it: the peaks of its
// motion, and some near the ends of the cut. Under a fixed camera pictures are all alike, but the way that they change
// at one moment is not.

package recording

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	motionSide    = 16  // cells, across which motion is measured
	motionSpan    = 2   // frames before and after a moment
	leastMotion   = 0.2 // the root mean square change of the cells, of 255, below which it is noise
	mostLandmarks = 64  // for one clip; the strongest are kept
	motionDims    = 32  // to which a moment's motion is projected
	motionLength  = 255 // of that vector, as stored
	placeSide     = 4   // cells, of the picture that is kept beside it
)

// A short overlap may hold no peak. But it holds the first openingRun moments of one clip, and so one of those that
// are taken at that interval from the last closingFrames of the other.
const openingRun, closingFrames = 4, 48

// Landmarks are the moments by which a clip is recognised.
type Landmarks []Landmark

// A Landmark is one moment of a clip.
type Landmark struct {
	Frame    int
	Strength float32 // of the motion
	Motion   string  // its pattern
	Place    string  // the picture, as coarse RGB
}

func (l *Landmark) opens() bool { return l.Frame < motionSpan+openingRun }

// projection is a fixed random matrix of signs, [motionDims][2·motionSide²].
var projection = func() (rows [motionDims][2 * motionSide * motionSide]float64) {
	random := rand.New(rand.NewPCG(0, 0))
	for i := range rows {
		for k := range rows[i] {
			rows[i][k] = float64(random.Uint64()&2) - 1
		}
	}
	return rows
}()

// landmarksOf takes every frame of a clip, as readSmall gives them.
func landmarksOf(pictures [][]byte) Landmarks {
	frames := make([][]float64, len(pictures))
	for t, rgb := range pictures {
		frames[t] = brightness(rgb, motionSide)
		centre(frames[t]) // a change of exposure is not motion
	}
	const cells = motionSide * motionSide
	change := make([]float64, 2*cells)
	motionAt := func(t int) []float64 {
		floats.SubTo(change[:cells], frames[t], frames[t-motionSpan])
		floats.SubTo(change[cells:], frames[t+motionSpan], frames[t])
		return change
	}
	strength := make([]float64, len(frames))
	for t := motionSpan; t < len(frames)-motionSpan; t++ {
		strength[t] = norm(motionAt(t)) / math.Sqrt(2*cells)
	}
	var marks Landmarks
	for t := motionSpan; t < len(frames)-motionSpan; t++ {
		peak := strength[t] == slices.Max(strength[t-motionSpan:t+motionSpan+1])
		end := t < motionSpan+openingRun || t >= len(frames)-closingFrames && t%openingRun == 0
		if strength[t] < leastMotion || !peak && !end {
			continue
		}
		motion, pattern := motionAt(t), make([]float64, motionDims)
		for i := range pattern {
			pattern[i] = floats.Dot(projection[i][:], motion)
		}
		marks = append(marks, Landmark{
			Frame: t, Strength: float32(strength[t]),
			Motion: string(toBytes(pattern, motionLength/norm(pattern), 128)),
			Place:  string(coarse(pictures[t], placeSide)),
		})
	}
	slices.SortStableFunc(marks, func(a, b Landmark) int { return cmp.Compare(b.Strength, a.Strength) })
	return marks[:min(len(marks), mostLandmarks)]
}

// Two encodings of one moment differ by up to these amounts.
const (
	strengthRatio = 1.3
	placeNoise    = 8 // in any value of Place
)

// distance is that between two landmarks' motions as unit vectors, or infinite if it is over limit or the moments
// differ in another way.
func (l *Landmark) distance(other *Landmark, limit float64) float64 {
	if max(l.Strength, other.Strength) > strengthRatio*min(l.Strength, other.Strength) {
		return math.Inf(1)
	}
	most := int(limit * limit * motionLength * motionLength)
	d := squaredDistance(l.Motion, other.Motion, most)
	if d > most || !samePlace(l.Place, other.Place) {
		return math.Inf(1)
	}
	return math.Sqrt(float64(d)) / motionLength
}

func samePlace(a, b string) bool {
	for i := range len(a) {
		if max(a[i], b[i])-min(a[i], b[i]) > placeNoise {
			return false
		}
	}
	return true
}
