// Training an adapter. Its backbone sees each frame once, before the first step, and views are then cut from the
// patches, which lie in a file that has no name and so is gone when the process is.

package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas/blas32"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// BackboneStage is that of the progress through the videos, before the first step.
const BackboneStage = "backbone"

// mostPatchBytes bounds the file, and with it the time that the backbone takes.
const mostPatchBytes = 8 << 30

// patchStore is a loader.Store.
type patchStore struct {
	file      *os.File
	shape     model.PatchShape
	stride    int     // ticks between frames
	spacing   float64 // ticks between the times of the patches
	stretches map[stretchKey]*stretch
	bytes     int64
}

type stretchKey struct {
	item  *dataset.Item
	first int
}

// A stretch is an instance's times in the file.
type stretch struct {
	starts []int // of the windows that cover it
	offset int64
	times  int
	lost   error
}

// newPatchStore lays out the file. It thins the job's instances evenly, if their patches would not fit.
func (job *Job) newPatchStore() (*patchStore, error) {
	s := job.Settings
	if edited := job.Pipeline.OnPixels(); len(edited) > 0 {
		return nil, fmt.Errorf("an adapter learns from patches, and these need pixels: %s. Turn them off, "+
			"or train the whole network", strings.Join(edited, ", "))
	}
	shape, err := model.PatchShapeOf(s)
	if err != nil {
		return nil, err
	}
	p := &patchStore{shape: shape, stride: s.Stride, spacing: float64(s.Frames*s.Stride) / float64(shape.Times)}
	all := job.Instances
	for p.layOut(job.Instances, s.Frames); p.bytes > mostPatchBytes && len(job.Instances) > 2; {
		kept := make([]loader.Instance, max(int64(len(job.Instances))*mostPatchBytes/p.bytes, 2))
		for i := range kept {
			kept[i] = all[i*len(all)/len(kept)]
		}
		job.Instances = kept
		p.layOut(kept, s.Frames)
	}
	if len(job.Instances) < len(all) {
		const format = "the adapter learns from %d of the %d videos or parts of long ones, whose patches fill %d GiB"
		job.Work.Sayf(format, len(job.Instances), len(all), mostPatchBytes>>30)
	}
	return p, nil
}

func (p *patchStore) layOut(instances []loader.Instance, frames int) {
	p.stretches, p.bytes = map[stretchKey]*stretch{}, 0
	for _, in := range instances {
		st, last := &stretch{offset: p.bytes}, in.First+augment.LastStart(in.Ticks, frames, p.stride)
		first, last := in.First-in.First%p.stride, last-last%p.stride
		for start := first; start < last; start += frames * p.stride {
			st.starts = append(st.starts, start)
		}
		st.starts = append(st.starts, last)
		st.times = p.timeOf(st, last) + p.shape.Times
		p.stretches[stretchKey{in.Item, in.First}] = st
		p.bytes += int64(4 * st.times * p.shape.PerTime())
	}
}

// timeOf gives the first time of the clip that starts at a tick.
func (p *patchStore) timeOf(st *stretch, start int) int {
	return int(math.Round(float64(start-start%p.stride-st.starts[0]) / p.spacing))
}

// fill computes the patches, into a file in dir. Every process needs them all.
func (p *patchStore) fill(
	ctx context.Context, job *Job, weights tensor.Named, dir string, onProblem func(dataset.Problem),
) error {
	backbone, err := model.FreezeBackbone(job.Device, job.Settings, weights)
	if err != nil {
		return err
	}
	defer backbone.Free()
	if p.file, err = os.CreateTemp(dir, ".patches"); err != nil {
		return err
	}
	if err := os.Remove(p.file.Name()); err != nil {
		return err
	}
	items, stretches := make([]dataset.Item, len(job.Instances)), make([]*stretch, len(job.Instances))
	for i, in := range job.Instances {
		items[i], stretches[i] = *in.Item, p.stretches[stretchKey{in.Item, in.First}]
	}
	var pixels []byte
	var offsets []int64
	progress := job.Work.Stage(BackboneStage)
	flush := func(done int) error {
		patches, err := backbone.Patches(pixels, true)
		for i := 0; i < len(offsets) && err == nil; i++ {
			size := len(patches.Data) / len(offsets)
			_, err = p.file.WriteAt(safetensors.Bytes(patches.Data[i*size:][:size]), offsets[i])
		}
		pixels, offsets = pixels[:0], offsets[:0]
		progress(done, len(items))
		return err
	}
	o := loader.WindowOptions{
		Clip: job.Settings.Clip, Workers: job.Work.Workers, FirstFrame: job.FirstFrames,
		Starts: func(t loader.Timeline) []int { return stretches[t.Item].starts },
		OnProblem: func(item int, problem dataset.Problem) {
			onProblem(problem)
			if problem.Skipped {
				stretches[item].lost = errors.New(problem.Reason)
			}
		},
	}
	err = loader.Windows(ctx, items, o, func(w loader.Window) error {
		st := stretches[w.Item]
		pixels = append(pixels, w.Pixels...)
		offsets = append(offsets, st.offset+int64(4*p.timeOf(st, w.Start)*p.shape.PerTime()))
		if len(offsets) < backbone.Batch {
			return nil
		}
		return flush(w.Item)
	})
	if err != nil {
		return err
	}
	return flush(len(items))
}

func (p *patchStore) close() {
	if p.file != nil {
		_ = p.file.Close()
	}
}

// ViewBytes is the size of a clip's patches.
func (p *patchStore) ViewBytes() int { return 4 * p.shape.Times * p.shape.PerTime() }

// Cut gives each view the patches of its times, with the places within its box stretched to fill the map.
func (p *patchStore) Cut(in loader.Instance, v augment.View, to []byte) error {
	st := p.stretches[stretchKey{in.Item, in.First}]
	if st.lost != nil {
		return st.lost
	}
	whole, first := make([]float32, p.shape.PerTime()), p.timeOf(st, v.Start)
	for i, view := range slices.Collect(slices.Chunk(safetensors.Floats(to), len(whole))) {
		time := min(first+i*v.Stride/p.stride, st.times-1)
		if _, err := p.file.ReadAt(safetensors.Bytes(whole), st.offset+int64(4*time*len(whole))); err != nil {
			return err
		}
		p.crop(view, whole, v.Box)
	}
	return nil
}

// crop interpolates between the nearest four places. The features, which have no place, stay those of the whole frame.
func (p *patchStore) crop(to, from []float32, box augment.Box) {
	side, c := p.shape.Side, p.shape.Channels
	nearest := func(i int, start, length float64) (before, after int, share float32) {
		at := min(max(start*float64(side)+(float64(i)+0.5)*length-0.5, 0), float64(side-1))
		return int(at), min(int(at)+1, side-1), float32(at - math.Floor(at))
	}
	clear(to)
	for y := range side {
		top, bottom, down := nearest(y, box.Y, box.H)
		for x := range side {
			left, right, across := nearest(x, box.X, box.W)
			add := func(row, column int, share float32) {
				blas32.Implementation().Saxpy(c, share, from[(row*side+column)*c:], 1, to[(y*side+x)*c:], 1)
			}
			add(top, left, (1-down)*(1-across))
			add(top, right, (1-down)*across)
			add(bottom, left, down*(1-across))
			add(bottom, right, down*across)
		}
	}
	copy(to[side*side*c:], from[side*side*c:])
}
