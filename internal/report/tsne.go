// The t-SNE picture, and the classes that it shows.

package report

import (
	"context"
	"slices"
	"strings"

	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/measure"
	"cate/internal/page"
	"cate/internal/work"
)

const classesShown = 5 // by default

// chooseClasses takes the classes that were named, or else those with the most videos to score.
func (r *reporter) chooseClasses(t evaluate.Trial, labelled bool) error {
	counts := make([]int, len(r.set.Classes))
	if labelled {
		for _, it := range t.Test {
			counts[it.Label]++
		}
	}
	if len(r.Classes) == 0 {
		for class := range counts {
			r.shown = append(r.shown, class)
		}
		slices.SortStableFunc(r.shown, func(a, b int) int { return counts[b] - counts[a] })
		r.shown = r.shown[:min(len(r.shown), classesShown)]
	}
	for _, text := range r.Classes {
		for parts := strings.Split(text, ","); len(parts) > 0; {
			class, n := leadingClass(r.set.Classes, parts)
			if class < 0 || counts[class] == 0 {
				name := strings.Join(parts[:n], ",")
				return work.Usagef("%s has no class %q among the videos that are scored", r.set.Source(), name)
			}
			r.shown = append(r.shown, class)
			parts = parts[n:]
		}
	}
	return nil
}

// leadingClass finds the class that the most of the first parts spell, since a name may hold commas. It gives -1 and
// one part if there is none.
func leadingClass(classes, parts []string) (class, used int) {
	for n := len(parts); n > 0; n-- {
		if class := slices.Index(classes, strings.TrimSpace(strings.Join(parts[:n], ","))); class >= 0 {
			return class, n
		}
	}
	return -1, 1
}

func (r *reporter) tsne(ctx context.Context, test encoder.Examples) (dots []page.Dot, err error) {
	rows := measure.DrawShots(test.Labels, max(1, measure.MaxTSNEPoints/2/len(r.shown)), 0)
	rows = slices.DeleteFunc(rows, func(i int) bool { return !slices.Contains(r.shown, test.Labels[i]) })
	if len(rows) < 2 {
		return nil, nil
	}
	places, err := measure.TSNE(ctx, test.Pooled().Select(rows), 0)
	for i, p := range places {
		dots = append(dots, page.Dot{X: p[0], Y: p[1], Class: r.set.Classes[test.Labels[rows[i]]]})
	}
	return dots, err
}
