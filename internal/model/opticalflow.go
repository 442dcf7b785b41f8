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
// the frames: both [N, MotionFrames(T), side, side]. Each frame's mean is taken for the camera's motion, and removed.
func opticalFlow(grey *graph.Node, side int) (u, v *graph.Node) {
	earlier, later := successive(grey)
	x, y := slopes(graph.MulScalar(graph.Add(earlier, later), 0.5))
	t := graph.Sub(later, earlier)
	near := func(a, b *graph.Node) *graph.Node { return resample(graph.Mul(a, b), side, flowBlur) }
	xx, xy, yy, xt, yt := near(x, x), near(x, y), near(y, y), near(x, t), near(y, t)

	// Least squares for x·u + y·v + t = 0, with a penalty on the speed.
	penalty := graph.AddScalar(graph.MulScalar(meanOver(graph.Add(xx, yy), 2), plainness), faintest)
	xx, yy = graph.Add(xx, penalty), graph.Add(yy, penalty)
	cross := func(a, b, c, d *graph.Node) *graph.Node { return graph.Sub(graph.Mul(a, b), graph.Mul(c, d)) }
	determinant := cross(xx, yy, xy, xy)
	u = graph.Div(cross(xy, yt, yy, xt), determinant)
	v = graph.Div(cross(xy, xt, xx, yt), determinant)
	return graph.Sub(u, meanOver(u, 2)), graph.Sub(v, meanOver(v, 2))
}
