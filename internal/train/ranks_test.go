// One step under a real mpirun, against the same step in one process. test/endtoend does the same for whole runs.

package train

import (
	"flag"
	"fmt"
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
	"cate/internal/engine/mpi"
	"cate/internal/engine/mpi/mpitest"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/tensor"
)

var traffic = flag.String("traffic", "", "for TestTraffic: a preset, a precision and a number of micro-batches, such as small,float32,1")

// asRanks runs the calling test again under mpirun, and gives each of those processes its world. The first call gets nil.
func asRanks(t *testing.T, counts ...int) *mpi.World {
	world, err := mpi.Join()
	require.NoError(t, err)
	if world != nil {
		t.Cleanup(func() { _ = world.Close() })
		return world
	}
	for _, ranks := range counts {
		output, err := mpitest.Command(t, ranks, os.Args[0], "-test.run=^"+t.Name()+"$", "-traffic="+*traffic).CombinedOutput()
		require.NoError(t, err, "%s", output)
		t.Logf("%d ranks: %s", ranks, strings.ReplaceAll(string(output), "PASS\n", ""))
	}
	return nil
}

// Sums in another order round differently. With about one seed in five that puts some ReLU's input on the other
// side of zero, and a gradient of this tiny model is then off by far more than the tolerance.
var noiseSeeds = map[int]byte{2: '3', 3: '4'} // by the number of views

// shareOfNoise is this process's part of a global batch that is the same however many processes there are.
func shareOfNoise(t *testing.T, s *Stepper) Input {
	c, world := s.settings, s.device.World
	own, b, pixels := c.NormGroup/world.Size(), &loader.Batch{}, make([][]byte, s.micro)
	for micro := range s.micro {
		for i := range c.Views * own {
			view, slot := i/own, micro*c.NormGroup+world.Rank()*own+i%own
			source := augment.Source{Width: 40, Height: 30, Ticks: 100}
			v := s.pipeline.Draw(source, 0, slot, view)
			for anchor := range augment.Anchors(c.Views) {
				b.Delta = append(b.Delta, s.pipeline.Delta(s.pipeline.Draw(source, 0, slot, anchor), v)...)
			}
			b.Row, b.Label, b.Tau = append(b.Row, int32(view*c.Batch+slot)), append(b.Label, int32(slot%2)), append(b.Tau, v.Tau...)
			clip := make([]byte, c.Frames*c.Size*c.Size*3)
			_, _ = rand.NewChaCha8([32]byte{byte(view), byte(slot), noiseSeeds[c.Views]}).Read(clip)
			pixels[micro] = append(pixels[micro], clip...)
		}
	}
	batch, err := s.uploadBatch(b)
	require.NoError(t, err)
	calls := -1
	return Input{Batch: batch, NextClips: func() (engine.Arrays, error) {
		calls++
		return s.uploadClips(pixels[calls%s.micro], b.Tau, calls%s.micro)
	}}
}

func pretrainer(t *testing.T, o engine.Options, c config.Settings, from tensor.Named) *Stepper {
	p, err := augment.New(c)
	require.NoError(t, err)
	s, err := NewStepper(openDevice(t, o), Pretraining(c, p, 0), c, p, from)
	require.NoError(t, err)
	return s
}

func TestRanksGiveTheGradientsOfOneProcess(t *testing.T) {
	world := asRanks(t, 2, 4)
	if world == nil {
		return
	}
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"})) // whose gains are not zero, so that every weight has a gradient
	c := g.settings
	c.Batch, c.Size, c.Jitter, c.Dropout = 8, 16, 1, config.Rates{"crop": 0.1}
	for _, shape := range [][2]int{{8, 2}, {4, 2}, {4, 3}} {
		c.NormGroup, c.Views = shape[0], shape[1]
		sums := func(w engine.World) tensor.Named {
			s := pretrainer(t, engine.Options{Device: "cpu", World: w}, c, engine.Under("init.", g.Named))
			out := g.download(s.sums(shareOfNoise(t, s)))
			all := engine.Under(sumOf, out)
			for _, name := range slices.Sorted(maps.Keys(all)) {
				require.NoError(t, w.Sum(all[name].Data))
				for i := 0; model.IsStatistic(name) && i < len(all[name].Data); i++ {
					all[name].Data[i] /= float32(w.Size())
				}
			}
			return engine.Merge(all, tensor.Named{"loss": out[metricOf+"loss"]})
		}
		if got := sums(world); world.Rank() == 0 {
			want, worst := sums(engine.Alone{}), 0.0
			requireEach(t, "sum", want, got, 2e-4)
			delete(want, "head.norm.bias")
			for name, w := range want {
				worst = max(worst, distance(t, tensor.Named{name: w}, got))
			}
			fmt.Printf("groups of %d, with %d views, differ by at most %.1e\n", c.NormGroup, c.Views, worst)
		}
	}
}

// TestTraffic measures the table in docs/cluster.md. Clips are tiny, since only weights and layers decide it.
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
	s := pretrainer(t, engine.Options{Device: "cpu", Precision: choice[1], World: world}, c, nil)
	_, err = s.Step(shareOfNoise(t, s), 0)
	require.NoError(t, err)
	calls, bytes, _ := world.Traffic()
	weights := 0
	for _, w := range s.spec {
		weights += 4 * w.Size()
	}
	require.Greater(t, bytes, int64(weights))
	if world.Rank() == 0 {
		fmt.Printf("%d sums of %d bytes, of which %d are the weights' gradients and statistics\n", calls, bytes, weights)
	}
}
