FROM python:3.11-slim AS build
# faust-streaming has no wheel for Arm, where pip compiles it.
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY mappings mappings
COPY bridge bridge
RUN python -m venv /opt/bridge && /opt/bridge/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/bridge /opt/bridge
RUN useradd --create-home --uid 10001 bridge
USER bridge
WORKDIR /home/bridge
ENV PATH=/opt/bridge/bin:$PATH
ENTRYPOINT ["alarm-bridge"]
