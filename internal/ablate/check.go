// Mistakes in a study, found before anything is trained.

package ablate

import (
	"fmt"

	"cate/internal/evaluate"
	"cate/internal/work"
)

const mostSeeds = 1000

// Check finds the mistakes that show without the data, and makes sure that Run could leave its table in dir.
func Check(name, dir string, o Options, w work.Options) error {
	_, err := o.study(name, dir, w)
	return err
}

// study gives the study that is asked for, if the options suit it.
func (o Options) study(name, dir string, w work.Options) (s Study, err error) {
	switch {
	case o.Seeds < 0 || w.Ranks() > 1:
		return s, work.Usagef("a study needs at least one seed, and runs as one process")
	case o.Seeds > mostSeeds:
		return s, work.Usagef("seeds must be at most %d, not %d", mostSeeds, o.Seeds)
	case o.Validate && len(o.Eval) > 0:
		return s, work.Usagef("--validate scores within the training split, so it cannot go with --eval")
	case len(o.Vary) == 0:
		s, err = Find(name)
	case name != "":
		return s, work.Usagef("--vary makes a study of its own, so it cannot go with the study %q", name)
	default:
		s, err = ownStudy(o.Vary)
	}
	if err != nil {
		return s, work.Usage(err)
	}
	first, err := evaluate.Find(s.Tasks[0])
	if err != nil {
		return s, err
	}
	if err := first.Check(evaluate.Options{Readout: o.Readout}); err != nil {
		return s, err
	}
	linear, _ := evaluate.Find(evaluate.Linear)
	if err := linear.Check(evaluate.Options{Protocol: o.Protocol, Readout: o.Readout}); err != nil {
		return s, err
	}
	return s, checkTables(folderName(s.Name, o.Validate), dir, w)
}

// checkRows makes sure that every row of a user's study can be trained. It names the rows that repeat another, as when
// a batch is larger than the set, and refuses a study that has no others.
func (r *runner) checkRows(variants []Variant) (notes []string, err error) {
	if r.study.Varied == nil {
		return nil, nil
	}
	first := map[string]string{} // the name of the first row with each key
	for i, v := range variants {
		if r.study.Rows[i].Untrained {
			continue
		}
		settled, err := r.settle(v.Settings, r.training)
		if err != nil {
			return nil, fmt.Errorf("row %s: %w", v.Name, err)
		}
		settled.Epochs = 0 // they are steps now
		if twin, found := first[settled.Key()]; found {
			notes = append(notes, fmt.Sprintf("%s and %s come to the same run", twin, v.Name))
		} else {
			first[settled.Key()] = v.Name
		}
	}
	if len(first) == 1 && len(notes) > 0 {
		return nil, work.Usagef("there is nothing to compare: with these videos and the other settings, %s", notes[0])
	}
	return notes, nil
}
