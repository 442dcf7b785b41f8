// What a run was started with: run.json and config.yaml.

package rundir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
)

const (
	configFile    = "config.yaml"
	configHeading = "# The settings of this run. To change them, give a copy to --config with a new folder.\n"
	manifestFile  = "run.json"
	version       = 3 // of the whole folder
)

// Manifest is everything that decides a run's result.
type Manifest struct {
	Version  int             `json:"version"`
	Task     string          `json:"task"`
	Data     string          `json:"data"`             // where the set was; it may move
	Videos   string          `json:"videos"`           // the fingerprint of those trained on
	Labels   string          `json:"labels,omitempty"` // the fingerprint of their classes, if the task reads them
	Init     string          `json:"init,omitempty"`   // the ID of the model that the run started from
	Origin   model.Origin    `json:"origin,omitzero"`
	Settings config.Settings `json:"-"` // in config.yaml
}

// ReadManifest returns what the run in dir was started with, or nil if there is no run.
func ReadManifest(dir string) (*Manifest, error) {
	m := &Manifest{}
	err := disk.ReadVersioned(filepath.Join(dir, manifestFile), version, m)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, configFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m.Settings, err = config.Parse(path, text)
	return m, err
}

func (m Manifest) write(dir string) error {
	settings := append([]byte(configHeading), m.Settings.YAML()...)
	if err := disk.WriteBytes(filepath.Join(dir, configFile), settings); err != nil {
		return err
	}
	m.Version = version
	return disk.WriteJSON(filepath.Join(dir, manifestFile), m)
}

// Differences names what is not the same in two manifests.
func (m *Manifest) Differences(now *Manifest) []string {
	found := config.Differences(m.Settings, now.Settings)
	if m.Task != now.Task {
		found = append(found, fmt.Sprintf("task (%s, not %s)", m.Task, now.Task))
	}
	if m.Videos != now.Videos {
		found = append(found, fmt.Sprintf("data (the videos of %s are not those of %s)", m.Data, now.Data))
	}
	if m.Origin.All != now.Origin.All {
		found = append(found, fmt.Sprintf("all (%t, not %t)", m.Origin.All, now.Origin.All))
	}
	if m.Origin.Split != now.Origin.Split {
		found = append(found, fmt.Sprintf("split (%d, not %d)", m.Origin.Split, now.Origin.Split))
	}
	if m.Videos == now.Videos && m.Labels != now.Labels {
		found = append(found, "labelling of the videos")
	}
	if m.Init != now.Init {
		found = append(found, "init (another model to start from)")
	}
	return found
}

// Agree returns an error on every process unless all have the same manifest.
func (m *Manifest) Agree(world engine.World) error {
	all, err := engine.Gather(world, m)
	if err != nil {
		return err
	}
	for rank, theirs := range all {
		if found := theirs.Differences(all[0]); len(found) > 0 {
			disagreement := fmt.Errorf("rank %d disagrees with rank 0 on %s", rank, strings.Join(found, ", "))
			return engine.Together(world, disagreement)
		}
	}
	return nil
}
