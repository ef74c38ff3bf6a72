name: shader
stages:
  cam:
    type: camera
    fallback: test
  edges:
    type: shader
    from: cam
    size: 960x540
    params:
      gain: 3
      ink: [1, 0.8, 0.1]
      vignette: true
    source: |
      #version 300 es
      uniform sampler2D image;
      uniform vec2 size;
      uniform float time;
      uniform float gain;
      uniform vec3 ink;
      uniform bool vignette;
      in vec2 uv;
      out vec4 color;

      vec3 at(float x, float y) { return texture(image, uv + vec2(x, y) / size).rgb; }

      void main() {
        float edge = length(at(1.0, 0.0) - at(-1.0, 0.0)) + length(at(0.0, 1.0) - at(0.0, -1.0));
        vec3 picture = at(0.0, 0.0) * (vignette ? 1.0 - 1.6 * dot(uv - 0.5, uv - 0.5) : 1.0);
        color = vec4(mix(picture, ink * (0.8 + 0.2 * cos(4.0 * time)), min(gain * edge, 1.0)), 1.0);
      }
  screen:
    type: display
    from: edges
    snapshot: ../out/shader.png
