FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /kferry ./cmd/kferry

FROM scratch
# For brokers and token endpoints whose certificates come from a public authority.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /kferry /kferry
USER 65532:65532
EXPOSE 6670
ENTRYPOINT ["/kferry"]
CMD ["run", "/etc/kferry/mm2.properties", "--listen", ":6670"]
