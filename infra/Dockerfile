# Some dependencies have no wheels for ARM, so they are built in the image that has a compiler.
FROM python:3.11 AS build
RUN python -m venv /opt/tidebell
COPY . /source
RUN /opt/tidebell/bin/pip install --no-cache-dir -c /source/constraints.txt '/source[all]'

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home tidebell
COPY --from=build /opt/tidebell /opt/tidebell
ENV PATH=/opt/tidebell/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/tidebell
CMD ["tidebell", "--help"]
