# From the root of the checkout: docker build -f deploy/Dockerfile -t berth:local .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -o /berth ./cmd/berth

# In a pod, the service account brings the only certificate that berth needs.
FROM scratch
COPY --from=build /berth /berth
USER 65532:65532
EXPOSE 8470
ENTRYPOINT ["/berth"]
