// One step under a real mpirun, against the same step in one process. test/endtoend does the same for whole runs.

package train

import (
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/engine/mpi"
	"cate/internal/engine/mpi/mpitest"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/tensor"
)

var traffic = flag.String("traffic", "", "for TestTraffic: preset,precision,micro-batches, such as small,float32,1")

// asRanks runs the calling test again under mpirun, once for each count of ranks, and returns nil. In each of the
// processes that mpirun starts, it returns the world.
func asRanks(t *testing.T, counts ...int) *mpi.World {
	world, err := mpi.Join()
	require.NoError(t, err)
	if world != nil {
		t.Cleanup(func() { _ = world.Close() })
		return world
	}
	arguments := []string{"-test.run=^" + t.Name() + "$", "-test.v", "-traffic=" + *traffic}
	for _, ranks := range counts {
		output, err := mpitest.Command(t, ranks, os.Args[0], arguments...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		t.Logf("%d ranks:\n%s", ranks, output)
	}
	return nil
}

// shareOfNoise is this process's part of a global batch that is the same however many processes there are.
func shareOfNoise(t *testing.T, s *Stepper, c config.Settings, world engine.World) Input {
	p, err := augment.New(c)
	require.NoError(t, err)
	seed := enginetest.Seed(t)
	draw := func(slot, view int) augment.View {
		return p.Draw(augment.Source{Width: 40, Height: 30, Ticks: 100}, int(seed), slot, view)
	}
	own := c.NormGroup / world.Size()
	b, pixels := &loader.Batch{}, make([][]byte, c.Batch/c.NormGroup)
	for micro := range pixels {
		for i := range c.Views * own {
			view, slot := i/own, micro*c.NormGroup+world.Rank()*own+i%own
			v := draw(slot, view)
			for anchor := range s.task.anchors() {
				b.Delta = append(b.Delta, p.Delta(draw(slot, anchor), v)...)
			}
			b.Row = append(b.Row, int32(view*c.Batch+slot))
			b.Label = append(b.Label, int32(slot%2))
			b.Tau = append(b.Tau, v.Tau...)
			noise := rand.New(rand.NewPCG(seed, uint64(view*c.Batch+slot)))
			for range c.Frames * c.Size * c.Size * 3 {
				pixels[micro] = append(pixels[micro], byte(noise.Uint32()))
			}
		}
	}
	return inputOfBytes(t, s, b, pixels)
}

// outcome is what one step gives, over all its processes.
type outcome struct{ sums, velocities, statistics tensor.Named }

func stepOnNoise(t *testing.T, c config.Settings, weights tensor.Named, world engine.World) outcome {
	s := pretrainer(t, smooth(openDevice(t, engine.Options{Device: "cpu", World: world})), c, weights)
	sums := sumsOf(t, s, shareOfNoise(t, s, c, world))
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		values := sums[name].Data
		require.NoError(t, world.Sum(values))
		if name == "loss" || model.IsStatistic(name) { // each process has the whole of these, not a share
			for i := range values {
				values[i] /= float32(world.Size())
			}
		}
	}
	_, statistics, velocities := takeStep(t, s, shareOfNoise(t, s, c, world), 1)
	maps.DeleteFunc(statistics, func(name string, _ tensor.Tensor) bool { return !model.IsStatistic(name) })
	return outcome{sums, velocities, statistics}
}

func TestRanksGiveTheGradientsOfOneProcess(t *testing.T) {
	world := asRanks(t, 2, 4)
	if world == nil {
		return
	}
	g := loadGolden(t, nil)
	c := g.settings
	c.Batch, c.Size, c.Jitter, c.Dropout = 8, 16, 1, config.Rates{"crop": 0.1}
	for _, shape := range []struct{ group, views int }{{8, 2}, {4, 2}, {4, 3}} {
		c.NormGroup, c.Views = shape.group, shape.views
		got := stepOnNoise(t, c, g.weights(), world)
		if world.Rank() > 0 {
			continue
		}
		want := stepOnNoise(t, c, g.weights(), engine.Alone{})
		t.Logf("groups of %d, with %d views", c.NormGroup, c.Views)
		requireEach(t, "ranks' sums", want.sums, got.sums, tolerance)
		requireEach(t, "ranks' velocities", want.velocities, got.velocities, tolerance)
		requireEach(t, "ranks' statistics", want.statistics, got.statistics, tolerance)
	}
}

// TestTraffic measures the table in docs/measurements.md. Clips are tiny, since only weights and layers decide it.
func TestTraffic(t *testing.T) {
	choice := strings.Split(*traffic, ",")
	if len(choice) != 3 {
		t.Skip("it needs -traffic")
	}
	world := asRanks(t, 2)
	if world == nil {
		return
	}
	c, err := config.Preset(choice[0])
	require.NoError(t, err)
	micro, err := strconv.Atoi(choice[2])
	require.NoError(t, err)
	c.Frames, c.Size, c.NormGroup, c.Batch = 1, 8, 2, 2*micro
	s := pretrainer(t, openDevice(t, engine.Options{Device: "cpu", Precision: choice[1], World: world}), c, nil)
	_, weights, _ := takeStep(t, s, shareOfNoise(t, s, c, world), 0)
	calls, bytes, _ := world.Traffic()
	ofWeights := 0
	for _, w := range weights {
		ofWeights += 4 * len(w.Data)
	}
	require.Greater(t, bytes, int64(ofWeights))
	if world.Rank() == 0 {
		t.Logf("%d sums of %d bytes, of which %d are the weights' gradients and statistics", calls, bytes, ofWeights)
	}
}
