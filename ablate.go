// Running a study: a run for each row and seed, kept so that none is done twice. internal/ablate declares the studies.

package cate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cate/internal/ablate"
	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/train"
)

// Ablation is a study's table. Its String method lays it out as text.
type Ablation = ablate.Table

// AblateOptions say how to run a study. The settings that it varies override the preset and Configure.
type AblateOptions struct {
	Options
	TrainOptions
	Preset   string  // as for [Pretrain]
	Seeds    int     // runs of each row, counting up from the settings' seed; 0 is three
	Eval     []*Data // the sets to score on; by default, the one that is pretrained on
	Protocol string  // of linear and early evaluation, as in [EvalOptions]
}

// Ablate runs a study (docs/reproduce.md) on data, and leaves its runs and its table in dir.
// It reuses whatever an earlier call with the same dir has done, for this study or another.
func Ablate(ctx context.Context, name string, data *Data, dir string, o AblateOptions) (*Ablation, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	study, err := ablate.Find(name)
	if err != nil {
		return nil, Usage(err)
	} else if o.Seeds < 0 || o.World != nil && o.World.Size() > 1 {
		return nil, Usage(errors.New("a study needs at least one seed, and runs as one process"))
	}
	if err := (EvalOptions{Protocol: o.Protocol}).Check("linear"); err != nil {
		return nil, err
	}
	tests, err := o.tests(ctx, study, data)
	if err != nil {
		return nil, err
	}
	variants, err := o.variants(study, data)
	if err != nil {
		return nil, err
	}
	table, seeds := study.NewTable(variants, data.set.Source(), data.set.Layout), cmp.Or(o.Seeds, 3)
	table.Protocol = cmp.Or(o.Protocol, "cached")
	videos := dataset.Fingerprint(data.set.Pretraining(false))
	for n := range seeds {
		seed := variants[0].Settings.Seed + uint64(n)
		table.Seeds = append(table.Seeds, seed)
		for row, v := range variants {
			v.Settings.Seed = seed
			stored := filepath.Join("runs", digest(videos, string(v.Settings.YAML())))
			run, link := filepath.Join(dir, stored), filepath.Join(dir, name, fmt.Sprintf("%s-seed%d", v.Name, seed))
			o.notify("run %d of %d: %s", n*len(variants)+row+1, seeds*len(variants), link)
			if err := relink(link, filepath.Join("..", stored)); err != nil {
				o.notify("warning: the run is only at %s: %v", run, err)
			}
			if err := o.pretrain(ctx, data, run, v.Settings); err != nil {
				return nil, err
			}
			for _, test := range tests {
				e, err := o.evaluate(ctx, run, test, seed)
				if err != nil {
					return nil, err
				}
				if table.Add(row, test.Test, "top1", *e.Top1); e.Top5 != nil {
					table.Add(row, test.Test, "top5", *e.Top5)
				}
				table.Note(e.Notes...)
			}
			table.Rows[row].Runs = append(table.Rows[row].Runs, run)
		}
	}
	text, err := json.MarshalIndent(table, "", "  ")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name, "table")
	return table, errors.Join(disk.WriteBytes(path+".json", append(text, '\n')), disk.WriteBytes(path+".txt", []byte(table.String())))
}

// variants settles every row's settings, so that a mistake shows before anything is trained.
func (o AblateOptions) variants(study ablate.Study, data *Data) ([]ablate.Variant, error) {
	base, err := o.recipe(data)
	if err != nil {
		return nil, err
	}
	if o.Configure != nil {
		if err := o.Configure(&base); err != nil {
			return nil, Usage(err)
		}
	}
	variants, err := study.Variants(base)
	for i := 0; i < len(variants) && err == nil; i++ {
		_, err = augment.New(variants[i].Settings)
	}
	return variants, Usage(err)
}

// recipe is the preset, or else what [Pretrain] would choose.
func (o AblateOptions) recipe(data *Data) (Settings, error) {
	items := data.set.Pretraining(false)
	if len(items) == 0 {
		return Settings{}, fmt.Errorf("%s has no training videos", data.set.Source())
	} else if o.Preset != "" {
		s, err := config.Preset(o.Preset)
		return s, Usage(err)
	}
	d, err := o.openDevice()
	if err != nil {
		return Settings{}, err
	}
	defer d.Close()
	s, reason := train.Suggest(items, d.GPU)
	o.notify("starting from %s", reason)
	return s, nil
}

func (o AblateOptions) pretrain(ctx context.Context, data *Data, run string, s Settings) error {
	if (&train.Run{Dir: run}).IsFinished() {
		return ctx.Err()
	}
	p := PretrainOptions{Options: o.Options, TrainOptions: o.TrainOptions, Preset: "small"} // any preset: Configure replaces it
	p.Configure = func(given *Settings) error {
		*given = s.Clone()
		return nil
	}
	_, err := Pretrain(ctx, data, run, p)
	return err
}

// digest is a short name that differs when any of the parts does.
func digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// relink makes path a symbolic link, replacing only an earlier link.
func relink(path, target string) error {
	if _, err := os.Readlink(path); err == nil {
		_ = os.Remove(path) // or else Symlink says why not
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
