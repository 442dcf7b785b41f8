// Opening anything that names a model.

package exchange

import (
	"context"

	"cate/internal/model"
	"cate/internal/work"
)

// Open reads a model file, a run folder's model, hf://OWNER/NAME[@REVISION], or a folder in the hub's layout.
func Open(_ context.Context, name string, _ work.Options) (*model.File, error) {
	return model.Load(name)
}
