// The losses, and the measures that show whether training is working.

package model

import (
	"math"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/engine"
)

// InfoNCE is the paper's equation 1 for projections z [2N, D], first views then second views. Each view must find
// its partner among 2N − 2 negatives, and the two directions are summed, as in SimCLR. Accuracy is in percent.
func InfoNCE(z *graph.Node, temperature float64) (loss, accuracy *graph.Node) {
	g, n := z.Graph(), z.Shape().Dim(0)
	z = unitRows(z)
	logits := graph.MulScalar(graph.Einsum("id,jd->ij", z, z), 1/temperature)
	logits = graph.Where(graph.Diagonal(g, n), graph.Scalar(g, dtypes.Float32, -1e9), logits)
	partner := graph.ModScalar(graph.AddScalar(graph.Iota(g, shapes.Make(dtypes.Int32, n), 0), n/2), n)
	loss, accuracy = CrossEntropy(logits, partner)
	return graph.MulScalar(loss, 2), accuracy
}

// Contrast is the mean InfoNCE over the ordered pairs of views. z [anchors·views·N, D] has a block of N rows for each
// anchor i and view j, in that order, which holds g(f(vj); e(τj − τi)). The pair (i, j) sets block (i, i) against
// block (i, j). It sees no third view, so negatives come from other videos and chance is the same for any number of
// views.
func Contrast(z *graph.Node, views int, temperature float64) (loss, accuracy *graph.Node) {
	anchors := augment.Anchors(views)
	if anchors == 1 {
		return InfoNCE(z, temperature)
	}
	blocks := graph.Split(z, 0, anchors*views)
	loss = graph.ScalarZero(z.Graph(), dtypes.Float32)
	accuracy = loss
	for n, block := range blocks {
		i, j := n/views, n%views
		if i == j {
			continue
		}
		pair := graph.Concatenate([]*graph.Node{blocks[i*views+i], block}, 0)
		pairLoss, pairAccuracy := InfoNCE(pair, temperature)
		loss = graph.Add(loss, pairLoss)
		accuracy = graph.Add(accuracy, pairAccuracy)
	}
	pairs := anchors * (views - 1)
	return graph.DivScalar(loss, pairs), graph.DivScalar(accuracy, pairs)
}

// Chance is InfoNCE's value for a batch of so many videos, when nothing has been learnt.
func Chance(videos int) float64 { return 2 * math.Log(float64(2*videos-1)) }

// InformationBound is the paper's equation 2: the nats that two views share at least, given InfoNCE's value.
func InformationBound(loss float64, videos int) float64 {
	return math.Log(float64(2*videos-2)) - loss/2
}

// CrossEntropy is the mean loss and the accuracy of logits [N, classes] against int32 labels [N]. Rows with a
// negative label do not count.
func CrossEntropy(logits, labels *graph.Node) (loss, accuracy *graph.Node) {
	truth := oneHot(labels, logits.Shape().Dim(1))
	count := graph.MaxScalar(graph.ReduceAllSum(truth), 1)
	loss = graph.Neg(graph.ReduceAllSum(graph.Mul(truth, graph.LogSoftmax(logits, 1))))
	right := graph.ReduceAllSum(engine.Float32(graph.Equal(graph.ArgMax(logits, 1, dtypes.Int32), labels)))
	return graph.Div(loss, count), graph.MulScalar(graph.Div(right, count), 100)
}

// Spread measures collapse: the root mean square distance of the features' directions from their mean. It is 0
// when all clips look alike to the encoder, and at most 1.
func Spread(features *graph.Node) *graph.Node {
	return graph.Sqrt(graph.ReduceAllSum(graph.ReduceVariance(unitRows(features), 0)))
}

// Redundancy is the sum over stages of how much a channel repeats the others: the sum of its squared correlations with
// them, on average. Telling a few hundred videos apart takes few channels, and the rest otherwise come to copy those.
func Redundancy(s Scope, stages []Map) *graph.Node {
	g := stages[0].Rows.Graph()
	sum := graph.ScalarZero(g, dtypes.Float32)
	for _, m := range stages {
		if m.Frozen {
			continue
		}
		_, covariance, _ := s.covarianceOf(m.Rows)
		own := engine.Float32(graph.Diagonal(g, m.Channels()))
		precision := graph.Reciprocal(graph.AddScalar(graph.ReduceSum(graph.Mul(covariance, own), 0), 1e-3))
		squares := graph.Mul(graph.Mul(graph.Square(covariance), row(precision)), graph.ExpandAxes(precision, 1))
		sum = graph.Add(sum, graph.DivScalar(graph.ReduceAllSum(graph.Mul(squares, graph.OneMinus(own))), m.Channels()))
	}
	return sum
}

func unitRows(x *graph.Node) *graph.Node {
	squaredLength := graph.ReduceAndKeep(graph.Square(x), graph.ReduceSum, 1)
	return graph.Mul(x, graph.Rsqrt(graph.MaxScalar(squaredLength, 1e-24)))
}

// oneHot gives float32 [N, size], with a row of zeros for an index that is out of range.
func oneHot(index *graph.Node, size int) *graph.Node {
	places := graph.Iota(index.Graph(), shapes.Make(dtypes.Int32, 1, size), 1)
	return graph.StopGradient(engine.Float32(graph.Equal(graph.ExpandAxes(index, 1), places)))
}
