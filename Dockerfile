# Both need Node.js on PATH. The first also needs npm and a shell.
ARG BUILD_IMAGE=node:24-slim
ARG RUNTIME_IMAGE=node:24-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && chmod +x dist/cli/main.js \
  && mkdir bin \
  && ln -s ../dist/cli/main.js bin/berth

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="berth" org.opencontainers.image.licenses="Apache-2.0"
ENV NODE_ENV=production PATH=/app/bin:${PATH}
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]
