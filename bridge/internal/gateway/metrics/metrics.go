// Package metrics offers the node's figures to Prometheus. They come from
// operations, called as the scraper, so it learns nothing above its level.
package metrics

import (
	"net/http"
	"regexp"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
)

const prefix = "meshbridge_"

// A Handler answers admitted scrapes, and counts the gateway's replies.
type Handler struct {
	service hmp.Service
	process *prometheus.Registry
	replies *prometheus.CounterVec
}

// NewHandler returns a handler with a registry of its own.
func NewHandler(service hmp.Service, version string) *Handler {
	h := &Handler{service: service, process: prometheus.NewRegistry()}
	h.replies = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "http_responses_total", Help: "HTTP requests that have been answered.",
	}, []string{"route", "code"})
	build := prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version}})
	build.Set(1)
	// The usual figure for the heap includes garbage, which hides a slow leak.
	live := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	h.process.MustRegister(h.replies, build, collectors.NewGoCollector(live), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return h
}

// Count notes a reply. route must be a pattern, of which there are few.
func (h *Handler) Count(route string, status int) {
	h.replies.WithLabelValues(route, strconv.Itoa(status)).Inc()
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !web.Allows(w, r, http.MethodGet) {
		return
	}
	var all figures
	caller := web.PassOf(r).Caller
	for _, source := range sources {
		if source.optional && !web.Catalogue()[source.operation].OpenTo(caller) {
			continue
		}
		result, err := h.service.Call(r.Context(), hmp.Request{Operation: source.operation, Caller: caller})
		if err != nil {
			web.WriteProblem(w, err)
			return
		}
		source.read(&all, gjson.ParseBytes(result))
	}
	scrape := prometheus.NewRegistry()
	scrape.MustRegister(all)
	promhttp.HandlerFor(prometheus.Gatherers{h.process, scrape}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}
