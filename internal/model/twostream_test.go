package model

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/tensor"
)

// Directions turn from across towards down.
const rightward, downward, leftward, upward = 0, 2, 4, 6

type measured struct{ tensor.Tensor }

func measure(t *testing.T, by func(*graph.Node) *graph.Node, clips tensor.Tensor) measured {
	out := onCPU(t, tensor.Named{"clips": clips}, func(_ Scope, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"out": by(in["clips"])}
	})["out"]
	require.True(t, allFinite(out.Data))
	return measured{out}
}

// at gives one of a cell's three kinds of measurement, in a clip's first frame.
func (m measured) at(clip, x, y, kind int) []float64 {
	side := m.Dims[2]
	cell := (clip*m.Dims[1]*side+y)*side + x
	return doubles(m.Data[(3*cell+kind)*directions:][:directions])
}

func TestMotionsChannelsAreTheFlowAndItsBoundariesByDirection(t *testing.T) {
	const flow, ofAcross, ofDown = 0, 1, 2
	var scenes []scene
	for d := range directions {
		sin, cos := math.Sincos(2 * math.Pi * float64(d) / directions)
		scenes = append(scenes, texture(t).moving(cos, sin, 20, 44)) // a square from the middle of cell 2 to that of 5
	}
	m := measure(t, measureMotion, film(3, 64, 3, scenes...))
	require.Equal(t, []int{directions, 1, 8, 8, 24}, m.Dims)
	for d := range directions {
		require.Equal(t, d, floats.MaxIdx(m.at(d, 3, 4, flow)))
		require.Less(t, m.at(d, 3, 4, flow)[(d+directions/2)%directions], 0.1*m.at(d, 3, 4, flow)[d])
	}
	sides := map[int][2]int{rightward: {2, 4}, leftward: {5, 4}, downward: {4, 2}, upward: {4, 5}}
	for clip, kind := range map[int]int{rightward: ofAcross, downward: ofDown} {
		for inwards, cell := range sides {
			grows := m.at(clip, cell[0], cell[1], kind)
			require.Greater(t, grows[inwards], 1.5*grows[(inwards+directions/2)%directions], "it grows into the square")
			require.Greater(t, grows[inwards], 10*floats.Max(m.at(clip, 0, 0, kind)), "and not in the background")
		}
	}
}

func TestMotionKeepsItsOrderInTime(t *testing.T) {
	square := texture(t).moving(1, 0, 8, 24)
	thereAndBack := func(frame, x, y float64) float64 { return square(2-math.Abs(frame-2), x, y) }
	for _, frames := range []int{5, 6} {
		m := measure(t, measureMotion, film(frames, 32, 3, thereAndBack))
		require.Equal(t, []int{1, 2, 4, 4, 24}, m.Dims)
		m.Dims = []int{2, 1, 4, 4, 24}
		require.Equal(t, rightward, floats.MaxIdx(m.at(0, 1, 2, 0)))
		require.Equal(t, leftward, floats.MaxIdx(m.at(1, 1, 2, 0)))
	}
}

func TestStillClipsHaveNoMotion(t *testing.T) {
	for _, frames := range []int{1, 2, 5} {
		m := measure(t, measureMotion, film(frames, 37, 3, texture(t), texture(t).lit(0, 0), texture(t).lit(0, 0.7)))
		require.Equal(t, []int{3, max((frames-1)/2, 1), 4, 4, 24}, m.Dims)
		require.Less(t, slices.Max(m.Data), float32(1e-3))
	}
}

const edges, hues, levels = 0, 1, 2

func TestLooksEdgesPointTowardsTheBrighterSide(t *testing.T) {
	var ramps []scene
	for d := range directions {
		sin, cos := math.Sincos(2 * math.Pi * float64(d) / directions)
		ramps = append(ramps, func(_, x, y float64) float64 { return 0.5 + ((x-8)*cos+(y-8)*sin)/25 })
	}
	m := measure(t, measureLook, film(1, 16, 3, append(ramps, ramps[0].lit(0.5, 0))...))
	require.Equal(t, []int{directions + 1, 1, 4, 4, 24}, m.Dims)
	for d := range directions {
		require.Equal(t, d, floats.MaxIdx(m.at(d, 1, 2, edges)))
		require.Less(t, m.at(d, 1, 2, edges)[(d+1)%directions], 0.2*m.at(d, 1, 2, edges)[d], "and not for the next")
		require.Less(t, floats.Max(m.at(d, 1, 2, hues)), 1e-3, "grey has no hue")
	}
	dimmed := m.at(directions, 1, 2, edges)[0] / m.at(0, 1, 2, edges)[0]
	require.Greater(t, dimmed*dimmed, 0.55, "half the contrast leaves more than half of an edge")
}

func TestLookHasThePlainHuesAndLevelsOfAColour(t *testing.T) {
	colours := [][]float32{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}, {1, 1, 1}, {0.9, 0.6, 0.2}}
	frames := tensor.Tensor{Dims: []int{len(colours), 1, 9, 9, 3}}
	for _, colour := range colours {
		frames.Data = append(frames.Data, slices.Repeat(colour, 9*9)...)
	}
	m := measure(t, measureLook, frames)
	for i, colour := range colours {
		r, g, b := float64(colour[0]), float64(colour[1]), float64(colour[2])
		for d := range directions {
			sin, cos := math.Sincos(2 * math.Pi * float64(d) / directions)
			hue, above := cos*(r-g)+sin*(r+g-2*b)/math.Sqrt(3), 0.299*r+0.587*g+0.114*b-float64(d)/directions
			require.InDelta(t, max(hue, 0), math.Pow(m.at(i, 1, 0, hues)[d], 2), 1e-3)
			require.InDelta(t, levelGain*max(above, 0), math.Pow(m.at(i, 1, 0, levels)[d], 2), 1e-5)
			require.Less(t, m.at(i, 1, 0, edges)[d], 0.01)
		}
	}
}

func TestEachStreamMakesItsShareOfTheFeatures(t *testing.T) {
	two, err := Streams(config.Flow())
	require.NoError(t, err)
	require.Equal(t, []int{128, 64}, two)
	one, err := Streams(config.Fast())
	require.NoError(t, err)
	require.Equal(t, []int{512}, one)
}
