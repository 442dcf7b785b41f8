// Package exchange converts weights from PyTorch's world (import.go) and to it (export.go, onnx.go).
// docs/formats.md specifies the files.
package exchange

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/model"
	"cate/internal/tensor"
)

// Imported is an encoder from elsewhere, and what was done to it.
type Imported struct {
	model.File
	Source   string   // the project whose names the file uses
	Inflated bool     // an image network became a video network
	Stated   bool     // the file says what input it expects; otherwise the settings are the source's usual ones
	Dropped  []string // the parts that do not belong to the encoder
}

// Import reads a ResNet's weights. An image network is inflated to 3D, unless keep2D is set.
func Import(path string, keep2D bool) (*Imported, error) {
	c, err := openCheckpoint(path)
	if err != nil {
		return nil, err
	}
	imported, err := convert(c, keep2D)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return imported, nil
}

func convert(c checkpoint, keep2D bool) (*Imported, error) {
	if c.text["cate"] != "" {
		return nil, errors.New("already a cate model, which needs no import")
	}
	theirs, err := unwrap(c.tensors)
	if err != nil {
		return nil, err
	}
	from, err := recognise(theirs)
	if err != nil {
		return nil, err
	}
	m := &Imported{Source: from.name, Dropped: from.dropExtras(theirs)}
	s := &m.Settings
	if *s, err = config.Preset("kinetics"); err != nil {
		return nil, err
	}
	s.Clip, s.Encoder = from.clip, from.shapeOf(theirs)
	switch {
	case keep2D && s.Temporal:
		return nil, errors.New("a network that convolves over time cannot be kept 2D")
	case c.text[versionKey] != "":
		m.Stated = true
		err = applyExport(&m.File, c.text)
	case strings.Contains(c.text["cfg"], "DATA:") && !from.images: // other scripts have a cfg too
		m.Stated = true
		err = applySlowFast(s, c.text["cfg"])
	case keep2D:
		s.Frames, s.Stride = 1, 1
	}
	if err != nil {
		return nil, err
	}
	if m.Weights, err = from.take(theirs, *s); err != nil {
		return nil, withSupported(fmt.Errorf("read as the %s of %s: %w", s.Architecture, from.name, err))
	}
	m.Inflated = !s.Temporal && !keep2D
	if m.Inflated {
		s.Temporal = true
		if m.Weights, err = inflate(m.Weights, *s); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// wrapping is what DistributedDataParallel, torch.compile and enclosing modules put before a network's names.
var wrapping = regexp.MustCompile(`^((module|_orig_mod|model|backbone|resnet)\.)+`)

func unwrap(tensors tensor.Named) (tensor.Named, error) {
	bare := tensor.Named{}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		short := wrapping.ReplaceAllString(name, "")
		if _, taken := bare[short]; taken {
			return nil, fmt.Errorf("the tensor %s is there twice, once as %s", short, name)
		}
		bare[short] = tensors[name]
	}
	return bare, nil
}

// recognise finds the source by the names of its first two kernels.
func recognise(theirs tensor.Named) (source, error) {
	if err := checkTensors(theirs); err != nil {
		return source{}, err
	}
	for _, s := range sources {
		if len(theirs[s.spell(stemKernel)].Dims) > 0 && len(theirs[s.spell(firstKernel)].Dims) > 0 {
			return s, nil
		}
	}
	names := slices.Sorted(maps.Keys(theirs))
	return source{}, notSupported("a network whose tensors start with %q", names[:min(len(names), 2)])
}

// dropExtras removes the tensors that are expected but not needed, and names them in groups.
func (s source) dropExtras(theirs tensor.Named) []string {
	groups := map[string]bool{}
	for name := range theirs {
		if match := s.extra.FindStringSubmatch(name); match != nil {
			groups[match[1]] = true
		} else if strings.HasSuffix(name, ".num_batches_tracked") {
			groups["num_batches_tracked"] = true
		} else {
			continue
		}
		delete(theirs, name)
	}
	return slices.Sorted(maps.Keys(groups))
}

// shapeOf infers the encoder that the tensors belong to.
func (s source) shapeOf(theirs tensor.Named) config.Encoder {
	e := config.Encoder{
		Architecture: s.architectureOf(theirs),
		Width:        theirs[s.spell(stemKernel)].Dims[0],
		Blocks:       []int{1, 1, 1, 1},
		Temporal:     s.architecture == model.R3D,
		Mean:         s.mean,
		Std:          s.std,
	}
	for name, t := range theirs {
		var stage, block int
		_, err := fmt.Sscanf(name, s.block, &stage, &block)
		stage -= s.firstStage
		if err == nil && stage >= 0 && stage < len(e.Blocks) {
			e.Blocks[stage] = max(e.Blocks[stage], block+1)
		}
		e.Temporal = e.Temporal || len(t.Dims) == 5 && t.Dims[2] > 1
	}
	return e
}

// architectureOf tells basic blocks, which start with a 3×3 kernel, from bottlenecks.
func (s source) architectureOf(theirs tensor.Named) string {
	switch dims := theirs[s.spell(firstKernel)].Dims; {
	case s.architecture != "":
		return s.architecture
	case len(dims) > 0 && dims[len(dims)-1] == 3:
		return model.BasicResNet
	}
	return config.ResNet
}

// take returns the encoder's weights under our names. Errors give a tensor the name that it has in the source.
func (s source) take(theirs tensor.Named, settings config.Settings) (tensor.Named, error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	spec, err := model.EncoderSpec(settings)
	if err != nil {
		return nil, err
	}
	weights, expected := tensor.Named{}, model.Spec{}
	for name, w := range spec {
		weights[name] = tensor.Tensor{Dims: w.Dims, Data: theirs[s.spell(name)].Data}
		w.Dims = s.shape(w.Dims)
		expected[s.spell(name)] = w
	}
	if err := expected.Check(theirs); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		if _, ok := expected[name]; !ok {
			return nil, fmt.Errorf("the tensor %s is unexpected", name)
		}
	}
	return weights, nil
}
