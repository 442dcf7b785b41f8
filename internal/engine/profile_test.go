package engine

import (
	"io"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/kernel"
	"cate/internal/tensor"
)

// slowPair claims to be two ranks, and takes sumTime over each sum.
type slowPair struct{ Alone }

const sumTime = 5 * time.Millisecond

func (slowPair) Size() int { return 2 }

func (slowPair) Sum([]float32) error {
	time.Sleep(sumTime)
	return nil
}

// layer gives a function with a step of each kind, and a way to call it on so many images.
func layer(t *testing.T, d *Device, name string) (f *Function, call func(images int)) {
	if !kernel.Available {
		t.Skip("this CPU has no fused loops")
	}
	d.World = slowPair{}
	f = d.Jit(name, func(_ *graph.Graph, in Nodes) Nodes {
		rows := graph.Reshape(d.ReLU(d.Conv(in["x"], in["kernel"], 1)), -1, 8)
		return Nodes{"y": graph.Sqrt(d.AllSum(graph.ReduceSum(rows, 0)))}
	})
	return f, func(images int) {
		rng := rand.New(rand.NewPCG(0, 0))
		in, err := d.UploadAll(tensor.Named{"x": random(rng, images, 16, 16, 8), "kernel": random(rng, 3, 3, 8, 8)})
		require.NoError(t, err)
		_, err = f.Call(in)
		require.NoError(t, err)
	}
}

func plansOf(t *testing.T, d *Device) string {
	var text strings.Builder
	require.NoError(t, d.WritePlans(&text))
	return text.String()
}

func titlesOf(t *testing.T, d *Device) []string {
	return regexp.MustCompile(`.* timed`).FindAllString(plansOf(t, d), -1)
}

func TestAPlanListsItsStepsEvenUntimed(t *testing.T) {
	d := openCPU(t)
	_, call := layer(t, d, "layer")
	require.Empty(t, plansOf(t, d), "nothing has been compiled")
	call(2)
	require.Equal(t, `layer, for x [2 16 16 8]: 0 calls timed
 step  kind       ms/call   share  operations
    1  loop             -       -  convolution+relu [2 16 16 8], column-sum [8]
    2  sum              -       -  1 tensor, 8 values
    3  backend          -       -  1 op: Sqrt [8]
total  loop             -       -  1 step
total  backend          -       -  1 step
total  sum              -       -  1 step
total  all              -       -  3 steps
`, plansOf(t, d))
}

func TestProfileGivesEachStepsMeanTime(t *testing.T) {
	const calls = 4
	d := openCPU(t)
	_, call := layer(t, d, "layer")
	d.Profile()
	call(2) // which the second Profile must forget
	d.Profile()
	start := time.Now()
	for range calls {
		call(2)
	}
	wall := time.Since(start).Seconds() * 1000 / calls

	var times, shares []float64
	for _, match := range regexp.MustCompile(`([\d.]+) +([\d.]+)%`).FindAllStringSubmatch(plansOf(t, d), -1) {
		milliseconds, _ := strconv.ParseFloat(match[1], 64)
		share, _ := strconv.ParseFloat(match[2], 64)
		times, shares = append(times, milliseconds), append(shares, share)
	}
	require.Len(t, times, 7)
	loop, sum, backend, total := times[0], times[1], times[2], times[6]
	require.Positive(t, loop)
	require.GreaterOrEqual(t, sum, sumTime.Seconds()*1000)
	require.LessOrEqual(t, total, wall)
	require.InDelta(t, total, loop+sum+backend, 0.003)
	require.Equal(t, []float64{loop, backend, sum}, times[3:6])
	require.InDelta(t, 100*sum/total, shares[1], 0.1)
}

func TestPlansCoverEveryLiveProgram(t *testing.T) {
	d := openCPU(t)
	first, callFirst := layer(t, d, "first")
	callFirst(3)
	d.Profile()
	_, callSecond := layer(t, d, "second")
	callSecond(1)
	callFirst(2)
	callFirst(2)
	callFirst(3)
	require.Equal(t, []string{
		"first, for x [3 16 16 8]: 1 call timed",
		"first, for x [2 16 16 8]: 2 calls timed",
		"second, for x [1 16 16 8]: 1 call timed",
	}, titlesOf(t, d))

	first.Free()
	d.Profile()
	require.Equal(t, []string{"second, for x [1 16 16 8]: 0 calls timed"}, titlesOf(t, d))

	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	require.ErrorIs(t, d.WritePlans(writer), io.ErrClosedPipe)
}
