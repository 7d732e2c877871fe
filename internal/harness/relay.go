package harness

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

// A relay stands between kube-scheduler and the API server while a case is recorded.
// The scheduler lists the real cluster through it, but its writes are only observed,
// and the probes reach it as watch events. So every probe meets the same cluster,
// nothing has to be put back, and no answer depends on how fast a cache catches up.
type relay struct {
	*httptest.Server
	api      client
	events   chan object // for the watch of pods
	observe  func(fact)
	revision int
}

// startRelay listens on loopback. With keepBinds the scheduler is told that binding
// worked, so that it goes on counting the pod. Otherwise it forgets that it placed it.
func startRelay(api client, keepBinds bool, observe func(fact)) *relay {
	r := &relay{api: api, events: make(chan object, 4), observe: observe}
	success, bind := object{"kind": "Status", "apiVersion": "v1", "status": "Success"}, refuse
	if keepBinds {
		bind = answer(http.StatusCreated, success)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", r.read)
	mux.HandleFunc("POST /api/v1/namespaces/{namespace}/pods/{name}/binding", bind)
	mux.HandleFunc("PATCH /api/v1/namespaces/{namespace}/pods/{name}/status", r.patchPod)
	mux.HandleFunc("DELETE /api/v1/namespaces/{namespace}/pods/{name}", answer(http.StatusOK, success))
	mux.HandleFunc("PUT /api/v1/persistentvolumes/{name}", r.bindVolume)
	mux.HandleFunc("PUT /api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}", r.provision)
	const claim = "/apis/resource.k8s.io/v1/namespaces/{namespace}/resourceclaims/{name}"
	mux.HandleFunc("PUT "+claim, echo) // it adds a finalizer first
	mux.HandleFunc("PUT "+claim+"/status", r.allocate)
	mux.HandleFunc("/", answer(http.StatusOK, object{})) // events
	r.Server = httptest.NewServer(mux)
	return r
}

// announce tells the scheduler that pod was ADDED or DELETED.
func (r *relay) announce(what string, pod *corev1.Pod) {
	r.revision++
	pod = pod.DeepCopy()
	pod.ResourceVersion = strconv.Itoa(r.revision)
	r.events <- object{"type": what, "object": pod}
}

func (r *relay) read(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	if query.Has("sendInitialEvents") {
		refuse(w, request) // the scheduler falls back on a list and a plain watch
		return
	}
	if query.Get("watch") == "true" {
		r.watch(w, request)
		return
	}
	query.Del("resourceVersion") // read the latest state, never a cached one
	query.Del("limit")
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "https", r.api.host, query.Encode()
			p.Out.Header = http.Header{"Accept": p.In.Header["Accept"], "Authorization": {"Bearer " + r.api.token}}
		},
		Transport: loopbackClient.Transport,
		ErrorLog:  log.New(io.Discard, "", 0), // the scheduler asks again after a broken answer
	}
	proxy.ServeHTTP(w, request)
}

// watch holds a watch open. The cluster does not change, so only that of pods has anything to say.
func (r *relay) watch(w http.ResponseWriter, request *http.Request) {
	var events <-chan object
	if request.URL.Path == "/api/v1/pods" {
		events = r.events
	}
	w.Header().Set("Content-Type", "application/json")
	for flusher := http.NewResponseController(w); flusher.Flush() == nil; {
		select {
		case event := <-events:
			if json.NewEncoder(w).Encode(event) != nil {
				return
			}
		case <-request.Context().Done():
			return
		}
	}
}

// patchPod sees the last thing that the scheduler does for a pod that it has not bound.
func (r *relay) patchPod(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // a short read holds no condition, and the probe times out
	if strings.Contains(string(body), string(corev1.PodScheduled)) {
		r.observe(fact{what: statusReported, pod: request.PathValue("namespace") + "/" + request.PathValue("name")})
	}
	answer(http.StatusOK, object{"kind": "Pod", "apiVersion": "v1"})(w, request)
}

func (r *relay) bindVolume(w http.ResponseWriter, request *http.Request) {
	var volume corev1.PersistentVolume
	if json.NewDecoder(request.Body).Decode(&volume) == nil && volume.Spec.ClaimRef != nil {
		r.observe(fact{what: claimBound, values: map[string]string{"claim": volume.Spec.ClaimRef.Name, "volume": volume.Name}})
	}
	refuse(w, request)
}

func (r *relay) provision(w http.ResponseWriter, request *http.Request) {
	r.observe(fact{what: claimBound, values: map[string]string{"claim": request.PathValue("name")}})
	refuse(w, request)
}

// allocate sees a claim's status being written. If it takes the devices away, the cycle is told that it worked, and goes on.
func (r *relay) allocate(w http.ResponseWriter, request *http.Request) {
	var claim resourcev1.ResourceClaim
	switch err := json.NewDecoder(request.Body).Decode(&claim); {
	case err == nil && claim.Status.Allocation == nil:
		answer(http.StatusOK, object{"kind": "ResourceClaim", "apiVersion": kube.ResourceClaim.APIVersion()})(w, request)
		return
	case err == nil:
		r.observe(fact{what: devicesGiven, values: map[string]string{"devices": strings.Join(deviceNames(&claim), " ")}})
	}
	refuse(w, request)
}

func deviceNames(claim *resourcev1.ResourceClaim) (names []string) {
	for _, d := range claim.Status.Allocation.Devices.Results {
		names = append(names, d.Request+"="+d.Driver+"/"+d.Pool+"/"+d.Device)
	}
	return names
}

func echo(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // the scheduler reports a broken answer
	w.Header().Set("Content-Type", request.Header.Get("Content-Type"))
	_, _ = w.Write(body)
}

const observing = "the harness only observes"

var refuse = answer(http.StatusBadRequest, object{
	"kind": "Status", "apiVersion": "v1", "status": "Failure",
	"code": http.StatusBadRequest, "message": observing,
})

func answer(code int, body object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = w.Write(encode(body)) // it fails only if the scheduler has gone
	}
}
