// This file turns a classifier's scores into the figures that the paper reports, with ties broken as scikit-learn does.

package measure

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Metrics says how well scores match labels. Accuracies and precisions are percentages.
type Metrics struct {
	// Top1 gives a tie to the first class, as a classifier's predict does.
	Top1 float64
	// Top5 gives a tie to the last class, as top_k_accuracy_score does. It is 100 with five classes or fewer.
	Top5 float64
	// MeanClass is the mean, over the classes that have an example, of each one's Top1.
	MeanClass float64
	// Right says of each example whether it counts towards Top1.
	Right []bool
	// Confusion counts examples by [true class][predicted class].
	Confusion [][]int
	// AveragePrecision is that of each class against all the others. It is 0 for a class with no example.
	AveragePrecision []float64
	// MeanAveragePrecision is over the classes that have an example.
	MeanAveragePrecision float64
}

// Score compares probabilities [examples, classes] with the true labels.
func Score(probabilities Matrix, labels []int) (Metrics, error) {
	classes := probabilities.Cols
	if err := probabilities.checkLabelled(labels, classes); err != nil {
		return Metrics{}, err
	}
	m := Metrics{Confusion: make([][]int, classes), AveragePrecision: make([]float64, classes)}
	var present []float64
	for class := range classes {
		m.Confusion[class] = make([]int, classes)
		if slices.Contains(labels, class) {
			m.AveragePrecision[class] = averagePrecision(probabilities, labels, class)
			present = append(present, m.AveragePrecision[class])
		}
	}
	m.MeanAveragePrecision = stat.Mean(present, nil)
	var top1, top5 int
	for i, label := range labels {
		row := probabilities.Row(i)
		predicted := slices.Index(row, slices.Max(row))
		m.Confusion[label][predicted]++
		m.Right = append(m.Right, predicted == label)
		if predicted == label {
			top1++
		}
		if classesAhead(row, label) < 5 {
			top5++
		}
	}
	m.Top1, m.Top5 = percent(top1, len(labels)), percent(top5, len(labels))
	for class, row := range m.Confusion {
		if examples := sum(row); examples > 0 {
			m.MeanClass += percent(row[class], examples) / float64(len(present))
		}
	}
	return m, nil
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func classesAhead(scores []float32, label int) int {
	ahead := 0
	for class, score := range scores {
		if score > scores[label] || score == scores[label] && class > label {
			ahead++
		}
	}
	return ahead
}

// averagePrecision is the mean, over the class's examples, of the precision among all that score at least as high.
func averagePrecision(scores Matrix, labels []int, class int) float64 {
	type example struct {
		score    float32
		positive bool
	}
	ranked := make([]example, len(labels))
	for i, label := range labels {
		ranked[i] = example{scores.Row(i)[class], label == class}
	}
	slices.SortFunc(ranked, func(a, b example) int { return cmp.Compare(b.score, a.score) })
	total := 0.0
	found, counted := 0, 0
	for i, e := range ranked {
		if e.positive {
			found++
		}
		if i+1 == len(ranked) || ranked[i+1].score != e.score {
			total += float64(found-counted) * percent(found, i+1)
			counted = found
		}
	}
	return total / float64(found)
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }

// MeanSpread returns the mean of repeated measurements and their sample standard deviation.
// The spread of a single measurement is 0.
func MeanSpread(values []float64) (mean, spread float64) {
	if len(values) == 1 {
		return values[0], 0
	}
	return stat.MeanStdDev(values, nil)
}

// Mean averages the accuracies of several trials with the same classes, and each class's precision over the trials
// that have an example of it. It sums their confusion.
func Mean(trials []Metrics) Metrics {
	classes := len(trials[0].Confusion)
	mean := Metrics{Confusion: make([][]int, classes), AveragePrecision: make([]float64, classes)}
	for _, t := range trials {
		mean.Top1 += t.Top1 / float64(len(trials))
		mean.Top5 += t.Top5 / float64(len(trials))
	}
	for class := range classes {
		mean.Confusion[class] = make([]int, classes)
		present := 0
		for _, t := range trials {
			for predicted, n := range t.Confusion[class] {
				mean.Confusion[class][predicted] += n
			}
			mean.AveragePrecision[class] += t.AveragePrecision[class]
			present += min(slices.Max(t.Confusion[class]), 1)
		}
		mean.AveragePrecision[class] /= float64(max(present, 1))
	}
	return mean
}
