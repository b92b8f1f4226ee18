---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: encoders.headroom.dev
spec:
  group: headroom.dev
  names:
    categories:
    - headroom
    kind: Encoder
    listKind: EncoderList
    plural: encoders
    singular: encoder
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.codec
      name: Codec
      type: string
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Encoder is a named encoder that recipes may select. It names a program to run, so only the
          cluster's administrators should be able to write one.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: EncoderSpec is how to run an encoder. "headroom encode --encoder
              FILE" reads the same manifest.
            properties:
              args:
                description: |-
                  Args are lines of arguments with placeholders, such as "--crf {crf}". Each line is split at its
                  spaces, and is left out where one of its placeholders has no value.
                items:
                  type: string
                type: array
              codec:
                description: 'Codec is the format that it writes: h264, hevc, av1
                  or vp9.'
                type: string
              command:
                description: Command is a program that reads Y4M on standard input,
                  and writes an Annex B stream, or IVF, to {output}.
                items:
                  type: string
                type: array
              ffmpegEncoder:
                description: FFmpegEncoder is its name in ffmpeg. Args are then ffmpeg's
                  output options.
                type: string
              image:
                description: Image holds the encoder, and ffmpeg and headroom on its
                  PATH. By default it is the chart's.
                type: string
              licenseSecret:
                description: LicenseSecret is a Secret in the Transcode's namespace.
                  Its keys are files in /license.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              pixelFormats:
                description: PixelFormats are those it takes. The default is yuv420p
                  alone.
                items:
                  type: string
                type: array
              presets:
                description: Presets are those that a recipe may name, from the fastest
                  to the slowest.
                items:
                  type: string
                type: array
              tunes:
                description: Tunes are those that a recipe may name.
                items:
                  type: string
                type: array
              version:
                description: Version sets chunks apart that a change in the encoder's
                  libraries makes unfit to be joined.
                type: string
            required:
            - codec
            type: object
            x-kubernetes-validations:
            - message: an encoder needs either ffmpegEncoder or command; give one
                of them
              rule: has(self.ffmpegEncoder) != has(self.command)
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
