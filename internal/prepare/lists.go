// This file tells whether the lists of an earlier run may be replaced, where they have no receipts and the source has
// changed since.

package prepare

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"cate/internal/dataset"
)

// checkLists is [dataset.CheckLists], but also accepts lists that say just what the earlier run would have written.
// Writing those again gives them receipts.
func checkLists(dir string, variants []*dataset.Set, rename func(dataset.Item) string, log *journal, force bool) error {
	refusal := dataset.CheckLists(dir, variants, rename, force)
	if !errors.Is(refusal, fs.ErrExist) {
		return refusal
	}
	outputs := map[string]string{}
	for _, e := range log.earlier {
		outputs[e.Name] = e.Output
	}
	asEarlier := func(it dataset.Item) string { return outputs[asInJSON(it.Name)] }
	for _, earlier := range [][]*dataset.Set{variants, beforeLabelling(variants, log)} {
		if earlier != nil && dataset.Describe(dir, earlier, asEarlier, false) == nil {
			return nil
		}
	}
	return refusal
}

// beforeLabelling gives the set that the earlier run saw, if that was one folder with no others in it.
func beforeLabelling(variants []*dataset.Set, log *journal) []*dataset.Set {
	if variants[0].Layout != "folder" {
		return nil
	}
	flat := &dataset.Set{Layout: variants[0].Layout}
	for _, e := range log.earlier {
		if strings.Contains(e.Name, "/") {
			return nil
		}
		flat.Items = append(flat.Items, dataset.Item{Name: e.Name, Label: dataset.NoLabel, Split: dataset.Train})
	}
	slices.SortFunc(flat.Items, func(a, b dataset.Item) int { return strings.Compare(a.Name, b.Name) })
	return []*dataset.Set{flat}
}
