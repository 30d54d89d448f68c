package harness

import (
	"bytes"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// sampleForever writes folded stacks into a file for each second.
func sampleForever(folder string) {
	for {
		var encoded, folded bytes.Buffer
		Check(pprof.StartCPUProfile(&encoded))
		time.Sleep(time.Second)
		pprof.StopCPUProfile()
		parsed, err := profile.Parse(&encoded)
		Check(err)
		for _, sample := range parsed.Sample {
			var frames []string
			for _, location := range sample.Location {
				for _, line := range location.Line {
					frames = append(frames, line.Function.Name)
				}
			}
			slices.Reverse(frames)
			fmt.Fprintf(&folded, "%s %d\n", strings.Join(frames, ";"), sample.Value[0])
		}
		Check(os.WriteFile(fmt.Sprintf("%s/%d.folded", folder, Now()), folded.Bytes(), 0o600))
	}
}
