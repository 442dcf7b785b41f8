// Retrieval: each video that is scored is looked up among the training videos.

package evaluate

import (
	"context"
	"strconv"

	"cate/internal/encoder"
	"cate/internal/measure"
)

// Retrieval is the task's name.
const Retrieval = "retrieval"

func init() {
	Register(Task{
		Name: Retrieval, About: "how often a video's nearest neighbours share its class", Place: 50, Cached: retrieve,
		Describes:     true,
		CachedInPaper: true,
	})
}

func retrieve(ctx context.Context, j *Job, trials []Trial) ([]Result, error) {
	t := trials[0]
	table, err := j.Embed(ctx, t)
	if err != nil {
		return nil, err
	}
	queries, gallery := encoder.Comparable(table.Examples(t.Test), table.Examples(t.Train))
	found, err := measure.Retrieve(ctx, j.Model.Device,
		queries.Matrix, queries.Labels, gallery.Matrix, gallery.Labels, j.Model.Work.Stage("searching"))
	if err != nil {
		return nil, err
	}
	r := t.Result(gallery.Rows, queries.Rows)
	r.Recall = map[string]float64{}
	for rank, recall := range found.Recall {
		r.Recall[strconv.Itoa(rank)] = recall
	}
	return []Result{r}, nil
}
