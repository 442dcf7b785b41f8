// Optical flow by the method of Lucas and Kanade. It has no weights, and hardly depends on what a thing looks like or
// how brightly it is lit, which an encoder could not learn from a few hundred videos.

package model

import "github.com/gomlx/gomlx/core/graph"

const (
	// flowBlur is the deviation of the neighbourhood that is taken to move as one, in pixels of the flow.
	flowBlur = 0.5
	// The flow fades where the squared slope is under the share plainness of its frame's mean, or under faintest,
	// which is about that of rounding to bytes.
	plainness, faintest = 0.02, 1e-7
)

// opticalFlow takes grey frames [N, T, S, S] to how far things move across and down from each to the next, in pixels of
// the frames: both [N, MotionFrames(T), side, side]. The camera's motion is left out.
func opticalFlow(grey *graph.Node, side int) (u, v *graph.Node) {
	x, y, t := changes(steadied(grey))
	near := func(a, b *graph.Node) *graph.Node { return resample(graph.Mul(a, b), side, flowBlur) }
	m := slopeProducts{near(x, x), near(x, y), near(y, y), near(x, t), near(y, t)}
	penalty := plain(graph.Add(m.xx, m.yy))
	return m.lessCamera(penalty).solve(penalty)
}

// changes gives the slopes of brightness across, down and in time, half way between two frames.
func changes(earlier, later *graph.Node) (x, y, t *graph.Node) {
	x, y = slopes(graph.MulScalar(graph.Add(earlier, later), 0.5))
	return x, y, graph.Sub(later, earlier)
}

// plain takes squared slopes [N, T, H, W] to the one [N, T, 1, 1] below which a frame counts as plain.
func plain(steepness *graph.Node) *graph.Node {
	return graph.AddScalar(graph.MulScalar(meanOver(steepness, 2), plainness), faintest)
}

// slopeProducts are the mean products of those slopes, over pixels that move as one.
type slopeProducts struct{ xx, xy, yy, xt, yt *graph.Node }

// solve gives the least squares of x·u + y·v + t = 0, with a penalty on the speed.
func (m slopeProducts) solve(penalty *graph.Node) (u, v *graph.Node) {
	xx, yy := graph.Add(m.xx, penalty), graph.Add(m.yy, penalty)
	cross := func(a, b, c, d *graph.Node) *graph.Node { return graph.Sub(graph.Mul(a, b), graph.Mul(c, d)) }
	determinant := cross(xx, yy, m.xy, m.xy)
	return graph.Div(cross(m.xy, m.yt, yy, m.xt), determinant), graph.Div(cross(m.xy, m.xt, xx, m.yt), determinant)
}
