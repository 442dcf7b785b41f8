// Opening anything that names a model.

package exchange

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/hub"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/safetensors"
	"cate/internal/work"
)

// Open reads a model file, a run folder's model, hf://OWNER/NAME[@REVISION], or a folder in the hub's layout. A
// published image network stays 2D. The errors of package hub tell why the hub gave no model.
func Open(ctx context.Context, name string, w work.Options) (*model.File, error) {
	from, err := locate(ctx, name, w)
	if err != nil {
		return nil, err
	}
	return from.open()
}

// location is where a model is on this machine.
type location struct {
	path      string
	published bool // a folder in the hub's layout
}

// fileExtensions tell a path from OWNER/NAME, which may have a dot too.
var fileExtensions = []string{".safetensors", ".bin", ".pth", ".pt", ".pyth", ".ckpt", ".onnx"}

// locate downloads the model if need be.
func locate(ctx context.Context, name string, w work.Options) (location, error) {
	switch {
	case hub.IsName(name):
		dir, err := hub.Fetch(ctx, name, checkFolder, w)
		return location{dir, true}, err
	case hub.IsFolder(name) && !holdsOwnModel(name):
		dir, err := hub.Local(name)
		return location{dir, true}, err
	}
	_, err := os.Stat(filepath.Dir(name))
	if errors.Is(err, fs.ErrNotExist) && hub.IsRepo(name) && !slices.Contains(fileExtensions, filepath.Ext(name)) {
		return location{}, fmt.Errorf("%s: %w (a model on the hub is named hf://%[1]s)", name, errors.Unwrap(err))
	}
	return location{path: name}, nil
}

// holdsOwnModel reports whether dir is cate's, whatever else has been put in it.
func holdsOwnModel(dir string) bool {
	metadata, _ := safetensors.ReadMetadata(filepath.Join(dir, model.FileName))
	return metadata["cate"] != "" || rundir.IsRun(dir)
}

func (l location) open() (*model.File, error) {
	if !l.published {
		return model.Load(l.path)
	}
	m, err := ImportFolder(l.path, true)
	if err != nil {
		return nil, err
	}
	return &m.File, nil
}

func (l location) convert(keep2D bool) (*Imported, error) {
	if l.published {
		return ImportFolder(l.path, keep2D)
	}
	if err := hub.CheckFile(l.path); err != nil {
		return nil, err
	}
	return Import(l.path, keep2D)
}

// files are those that reading the model may open.
func (l location) files() []string {
	files := []string{l.path, filepath.Join(l.path, model.FileName)}
	if l.published {
		for _, name := range hub.Files {
			files = append(files, filepath.Join(l.path, name))
		}
	}
	return files
}
