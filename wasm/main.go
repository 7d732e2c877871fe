//go:build js && wasm

// Command wasm is podfit for JavaScript. It hands one function, from JSON to
// JSON, to the worker that runs it; see src/host.ts for the other side.
package main

import (
	"runtime"
	"runtime/debug"
	"syscall/js"
	"time"

	"github.com/podfit/podfit/wasm/internal/bridge"
)

// The collector cannot run beside the program here, so every cycle is a pause. It is told to
// run seldom, and the ballast, which is never touched, spaces out the cycles of a small heap.
const (
	ballastBytes = 32 << 20
	gcPercent    = 200
	memoryLimit  = 3 << 30 // of the 4 GiB that WebAssembly can address
	lullAfter    = 250 * time.Millisecond
)

func main() {
	ballast := make([]byte, ballastBytes)
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memoryLimit)

	calls := make(chan []js.Value, 1)
	js.Global().Call("podfitReady", js.FuncOf(func(_ js.Value, args []js.Value) any {
		calls <- args
		return nil
	}))
	// A question is a response, and the script's reply comes as the next call.
	var respond js.Value
	b := bridge.Bridge{Ask: func(question []byte) []byte {
		respond.Invoke(string(question))
		return []byte((<-calls)[0].String())
	}}
	var lull <-chan time.Time
	for {
		select {
		case call := <-calls:
			respond = call[1]
			respond.Invoke(string(b.Handle([]byte(call[0].String()))))
			lull = time.After(lullAfter)
		case <-lull:
			collectEarly()
			runtime.KeepAlive(ballast)
		}
	}
}

// collectEarly runs now, while nobody waits, a cycle that would soon fall within a call.
func collectEarly() {
	var heap runtime.MemStats
	if runtime.ReadMemStats(&heap); heap.HeapAlloc > heap.NextGC/2 {
		runtime.GC()
	}
}
