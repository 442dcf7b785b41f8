// How each preset is planned on a CPU. A graph that misses a fused form is still correct, only slow, so no test of
// its arithmetic would notice. Nothing here is run, which keeps the paper's shapes cheap.

package train

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/plan"
	"cate/internal/engine/trace"
	"cate/internal/model"
)

var updatePlans = flag.Bool("update-plans", false, "write testdata/plans, after a change that is meant to alter them")

type graphBuilder = func(g *graph.Graph, in engine.Nodes) engine.Nodes

func shapesOf(spec model.Spec) map[string]shapes.Shape {
	found := map[string]shapes.Shape{}
	for name, w := range spec {
		found[name] = shapes.Make(dtypes.Float32, w.Dims...)
	}
	return found
}

// planOf plans a graph as engine.Function would, given the shapes of the inputs that it binds and of the rest.
func planOf(t *testing.T, build graphBuilder, fixed, others map[string]shapes.Shape) []plan.Step {
	names := slices.Concat(slices.Sorted(maps.Keys(fixed)), slices.Sorted(maps.Keys(others)))
	all := engine.Merge(fixed, others)
	var inputs []shapes.Shape
	for _, name := range names {
		inputs = append(inputs, all[name])
	}
	recorded, err := trace.Record(inputs, func(g *graph.Graph, parameters []*graph.Node) []*graph.Node {
		in := engine.Nodes{}
		for i, name := range names {
			in[name] = parameters[i]
		}
		out := build(g, in)
		var outputs []*graph.Node
		for _, name := range slices.Sorted(maps.Keys(out)) {
			outputs = append(outputs, out[name])
		}
		return outputs
	})
	require.NoError(t, err)
	program, err := plan.Compile(recorded, plan.Options{Backend: gobackend.GetBackend(), Workers: 2, Fixed: len(fixed)})
	require.NoError(t, err)
	defer program.Free()
	return program.Steps()
}

func frozenPlan(t *testing.T, d *engine.Device, c config.Settings) []plan.Step {
	spec, err := model.EncoderSpec(c)
	require.NoError(t, err)
	encode := func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		scope := model.NewScope(d.Ops, model.Frozen, in)
		return engine.Nodes{"features": model.Encode(scope, c.Encoder, model.Unit(in["pixels"]))}
	}
	clips := map[string]shapes.Shape{"pixels": shapes.Make(dtypes.Uint8, c.Batch, c.Frames, c.Size, c.Size, 3)}
	return planOf(t, encode, shapesOf(spec), clips)
}

// windowOps are never the backend's, whatever the stored plans say.
var windowOps = []string{"ConvGeneral", "ReduceWindow", "SelectAndScatterMax"}

// summarise counts the loops and their fused forms, and lists what the backend does to the loops' activations.
func summarise(t *testing.T, title string, steps []plan.Step) string {
	loops, stored, forms := 0, 0, map[string]int{}
	var left []string
	for _, s := range steps {
		if s.Kind == plan.Loop {
			loops++
			stored += s.Stored
		}
		for _, op := range s.Ops {
			require.NotContains(t, windowOps, op.Name, title)
			if s.Kind == plan.Loop {
				forms[op.Name]++
			} else if op.ReadsActivation {
				left = append(left, fmt.Sprint(op.Name, " ", op.Shape.Dimensions))
			}
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %d loops, which store %d floats\n", title, loops, stored)
	for _, form := range slices.Sorted(maps.Keys(forms)) {
		fmt.Fprintf(&text, "%5d %s\n", forms[form], form)
	}
	fmt.Fprintf(&text, "left to the backend: %s\n", strings.Join(left, ", "))
	return text.String()
}

// backendsWork names all that the backend computes. In a frozen encoder, that must include no work on weights.
func backendsWork(steps []plan.Step) string {
	var names []string
	for _, s := range steps {
		for _, op := range s.Ops {
			if s.Kind == plan.Backend {
				names = append(names, op.Name)
			}
		}
	}
	return "all that the backend does: " + strings.Join(names, ", ") + "\n"
}

func TestWhatEachPresetLeavesToTheBackend(t *testing.T) {
	d := openDevice(t, engine.Options{Device: "cpu"})
	for _, preset := range config.Presets {
		t.Run(preset, func(t *testing.T) {
			c, err := config.Preset(preset)
			require.NoError(t, err)
			c.Batch = min(c.Batch, 16)
			step, inputs := stepGraph(t, d, c)
			training := summarise(t, "the training step", planOf(t, step, nil, inputs))
			frozen := frozenPlan(t, d, c)
			got := training + "\n" + summarise(t, "the frozen encoder", frozen) + backendsWork(frozen)

			file := "testdata/plans/" + preset + ".txt"
			if *updatePlans {
				require.NoError(t, os.WriteFile(file, []byte(got), 0o666))
			}
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, string(want), got, "if the new plan is no slower, run this test with -update-plans")
		})
	}
}
