package ablate

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/evaluate"
	"cate/internal/work"
)

func TestCSVHasALineForEachSeedAndNoFormula(t *testing.T) {
	table := Table{Seeds: []uint64{4, 5}, Varied: []string{"mean"}, Rows: []Result{
		{Name: "untrained", Runs: []string{"a", "b"}},
		{Name: "mean=-1+0+0", Settings: map[string]string{"mean": "-1,0,0"}, Runs: []string{"@c", "d"}},
	}}
	for i, value := range []float64{10, 50, 14, 50} {
		table.Add(i%2, Test{Data: "=x,y", Task: "linear"}, evaluate.Grid, "top1", value)
	}
	var text strings.Builder
	require.NoError(t, table.writeCSV(&text))
	require.Equal(t, `row,mean,data,target,task,readout,metric,seed,value,value_mean,value_spread,paper,run
untrained,,"'=x,y",,linear,grid,top1,4,10.00,12.00,2.83,,a
untrained,,"'=x,y",,linear,grid,top1,5,14.00,12.00,2.83,,b
mean=-1+0+0,'-1+0+0,"'=x,y",,linear,grid,top1,4,50.00,50.00,0.00,,'@c
mean=-1+0+0,'-1+0+0,"'=x,y",,linear,grid,top1,5,50.00,50.00,0.00,,d
`, text.String())
}

func TestNoColumnHasTheNameOfASettingThatCanBeVaried(t *testing.T) {
	for field := range new(config.Settings).Fields() {
		if field.Name != "seed" {
			require.NotContains(t, scoreColumns, field.Name)
		}
	}
}

// The stored table is the first release's, which has no receipts and no CSV.
func TestAStoredTableIsReplacedButNotAUsersCSV(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, checkTables("images", dir, work.Options{}))
	var table Table
	require.NoError(t, disk.ReadVersioned(filepath.Join(dir, "images", "table.json"), tableVersion, &table))

	path := filepath.Join(dir, "images", "table.csv")
	require.NoError(t, disk.WriteBytes(path, []byte("my,own\n")))
	require.ErrorIs(t, table.save(dir, work.Options{}), fs.ErrExist)
	require.NoError(t, disk.Write(path, table.writeCSV))
	require.NoError(t, table.save(dir, work.Options{}))
}
