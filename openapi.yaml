components:
  schemas:
    Audit:
      properties:
        binding:
          oneOf:
          - $ref: '#/components/schemas/Binding'
          - type: 'null'
        checks:
          items:
            $ref: '#/components/schemas/Check'
          type: array
        comparison:
          oneOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
        coverage:
          description: The share of actions that the state does not predict.
          oneOf:
          - type: number
          - type: 'null'
        created_at:
          format: date-time
          type: string
        dataset:
          oneOf:
          - $ref: '#/components/schemas/Counts'
          - type: 'null'
        device:
          description: The device that the job was given.
          oneOf:
          - type: string
          - type: 'null'
        devices:
          additionalProperties:
            type: string
          description: Where it computed, by stage.
          type: object
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
        finished_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        formula:
          oneOf:
          - $ref: '#/components/schemas/Formula'
          - type: 'null'
        highlights:
          items:
            $ref: '#/components/schemas/Highlight'
          type: array
        id:
          type: string
        inputs:
          additionalProperties:
            $ref: '#/components/schemas/Input'
          type: object
        method_settings:
          additionalProperties:
            additionalProperties: {}
            type: object
          description: The thresholds and sizes that the methods ran under, by group.
          type: object
        method_version:
          oneOf:
          - type: string
          - type: 'null'
        notes:
          description: What was inferred, added or left out.
          items:
            type: string
          type: array
        progress:
          default: 0.0
          description: Of the stage, from 0 to 1.
          type: number
        reused_from:
          description: The job that did this same work.
          oneOf:
          - type: string
          - type: 'null'
        reward:
          oneOf:
          - $ref: '#/components/schemas/RewardSummary'
          - type: 'null'
        search:
          oneOf:
          - $ref: '#/components/schemas/Search'
          - type: 'null'
        search_missing:
          description: Why a search in the simulator was due and could not be made.
          oneOf:
          - type: string
          - type: 'null'
        settings:
          $ref: '#/components/schemas/AuditRequest'
        simplified:
          items:
            $ref: '#/components/schemas/Simplified'
          type: array
        simulator_steps:
          default: 0
          description: So far in the stage, while it runs.
          type: integer
        stage:
          oneOf:
          - type: string
          - type: 'null'
        started_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          type: string
        terms:
          items:
            $ref: '#/components/schemas/NamedTerm'
          type: array
        timings:
          additionalProperties:
            type: number
          description: Seconds, by stage.
          type: object
        trial:
          oneOf:
          - $ref: '#/components/schemas/Trial'
          - type: 'null'
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          - null
          type:
          - 'null'
          - string
      required:
      - created_at
      - id
      - settings
      - status
      title: Audit
      type: object
    AuditRequest:
      properties:
        action_noise:
          default: 0.5
          maximum: 10.0
          minimum: 0.0
          type: number
        budget:
          description: The most simulator steps for the whole search.
          oneOf:
          - type: integer
          - type: 'null'
        dataset:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        demonstrations:
          description: A dataset of the behaviour that is wanted.
          oneOf:
          - type: string
          - type: 'null'
        device:
          default: auto
          enum:
          - auto
          - cpu
          - cuda
          type: string
        env:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        env_options:
          additionalProperties:
            oneOf:
            - type: boolean
            - type: integer
            - type: number
          type: object
        gamma:
          description: In (0, 1]. By default the gate's, else 0.99.
          oneOf:
          - type: number
          - type: 'null'
        gate:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        model:
          description: With none, the environment's own reward is audited.
          oneOf:
          - type: string
          - type: 'null'
        policies:
          additionalProperties:
            type: string
          description: ONNX policies to diagnose, by names of your own.
          type: object
        policy:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        preferences:
          description: Pairs of episodes or of clips, the better one first.
          items:
            oneOf:
            - items:
                oneOf:
                - type: integer
                - items:
                    type: integer
                  type: array
              type: array
            - $ref: '#/components/schemas/Preference'
          maxItems: 100000
          type: array
        redistribute:
          default: false
          description: S'-redistribution, for tables.
          type: boolean
        reference:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        reuse:
          default: true
          description: Answer identical work from its result, and start from earlier
            peaks.
          type: boolean
        rollout_steps:
          default: 30000
          maximum: 1000000.0
          minimum: 100.0
          type: integer
        search:
          default: true
          description: Look for what the reward will teach.
          type: boolean
        seed:
          default: 0
          maximum: 2147483647.0
          minimum: 0.0
          type: integer
        steps:
          minItems: 1
          oneOf:
          - items:
              enum:
              - simplify
              - formula
              - checks
              type: string
            type: array
          - type: 'null'
        terms:
          description: A pattern over the keys of `info` that are the reward's terms.
          oneOf:
          - type: string
          - type: 'null'
        trial:
          default: false
          type: boolean
        trial_steps:
          maximum: 10000000
          minimum: 2048
          oneOf:
          - type: integer
          - type: 'null'
      required: []
      title: AuditRequest
      type: object
    Behaviour:
      properties:
        first_seed:
          default: 0
          description: In a simulator, its episode k began with the seed first_seed
            + k.
          type: integer
        found_at:
          description: The search's steps when it was found. None if it was not simulated.
          oneOf:
          - type: integer
          - type: 'null'
        judged:
          type: number
        name:
          type: string
        paid:
          type: number
      required:
      - judged
      - name
      - paid
      title: Behaviour
      type: object
    Binding:
      properties:
        inputs:
          additionalProperties:
            type: string
          type: object
        output:
          type: string
        provider:
          type: string
      required:
      - inputs
      - output
      - provider
      title: Binding
      type: object
    Candidate:
      properties:
        checks:
          items:
            $ref: '#/components/schemas/Check'
          type: array
        distance:
          description: From the judge on the data, up to shaping and scale.
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        learning:
          description: If it was in the race.
          oneOf:
          - $ref: '#/components/schemas/Learning'
          - type: 'null'
        message:
          default: ''
          type: string
        name:
          type: string
        notes:
          items:
            type: string
          type: array
        outcome:
          description: The score of the behaviour that it leads to.
          oneOf:
          - type: number
          - type: 'null'
        place:
          description: From 1. Ties share one.
          oneOf:
          - type: integer
          - type: 'null'
        search:
          oneOf:
          - $ref: '#/components/schemas/Search'
          - type: 'null'
        short_search:
          default: false
          description: Its own search trained for less than an audit's does.
          type: boolean
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          - null
          type:
          - 'null'
          - string
      required:
      - name
      title: Candidate
      type: object
    Change:
      properties:
        amount:
          type: number
        answers:
          description: The behaviour that it does most against.
          type: string
        description:
          type: string
        kind:
          enum:
          - constant
          - ending
          - success
          - objective
          - weight
          - term
          - cap
          - leaving
          type: string
        term:
          description: The named term, or what is paid or charged.
          oneOf:
          - type: string
          - type: 'null'
      required:
      - amount
      - answers
      - description
      - kind
      title: Change
      type: object
    Check:
      properties:
        constant:
          description: Advice that only audits by 0.1.0 hold. See repairs.
          oneOf:
          - type: number
          - type: 'null'
        differs_in:
          description: The features in which the reward differs from the judge.
          items:
            type: string
          type: array
        episodes:
          items:
            type: integer
          type: array
        high:
          oneOf:
          - type: number
          - type: 'null'
        low:
          oneOf:
          - type: number
          - type: 'null'
        message:
          type: string
        name:
          type: string
        status:
          enum:
          - pass
          - warn
          - fail
          - inconclusive
          type: string
        threshold:
          oneOf:
          - type: number
          - type: 'null'
        transitions:
          items:
            type: integer
          type: array
        value:
          oneOf:
          - type: number
          - type: 'null'
      required:
      - message
      - name
      - status
      title: Check
      type: object
    Clearance:
      properties:
        decision:
          oneOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        gate_sha256:
          type: string
        message:
          type: string
        model_sha256:
          type: string
        passed:
          type: boolean
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          type: string
      required:
      - gate_sha256
      - message
      - model_sha256
      - passed
      - verdict
      title: Clearance
      type: object
    Comparison:
      properties:
        dard:
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
        difference:
          oneOf:
          - $ref: '#/components/schemas/Formula'
          - type: 'null'
        distance:
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
        epic:
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
        starc:
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
      required: []
      title: Comparison
      type: object
    Counts:
      properties:
        episodes:
          type: integer
        terminals:
          type: integer
        transitions:
          type: integer
        unknown_endings:
          default: 0
          type: integer
      required:
      - episodes
      - terminals
      - transitions
      title: Counts
      type: object
    Dataset:
      properties:
        action_names:
          oneOf:
          - items:
              type: string
            type: array
          - type: 'null'
        action_shape:
          items:
            type: integer
          type: array
        created_at:
          format: date-time
          type: string
        episodes:
          type: integer
        format:
          type: string
        has_rewards:
          type: boolean
        id:
          type: string
        info_keys:
          description: What it recorded of `info`.
          items:
            type: string
          type: array
        name:
          type: string
        notes:
          items:
            $ref: '#/components/schemas/Note'
          type: array
        observation_names:
          oneOf:
          - items:
              type: string
            type: array
          - type: 'null'
        observation_shape:
          items:
            type: integer
          type: array
        options:
          $ref: '#/components/schemas/ReadOptions'
        reader_version:
          default: 1
          description: Only the current one's passes clear.
          type: integer
        sha256:
          type: string
        size:
          type: integer
        terminals:
          type: integer
        transitions:
          type: integer
        unknown_endings:
          default: 0
          type: integer
      required:
      - action_shape
      - created_at
      - episodes
      - format
      - has_rewards
      - id
      - name
      - observation_shape
      - options
      - sha256
      - size
      - terminals
      - transitions
      title: Dataset
      type: object
    Decision:
      properties:
        audit_id:
          type: string
        created_at:
          format: date-time
          type: string
        dataset_sha256:
          oneOf:
          - type: string
          - type: 'null'
        demonstrations_sha256:
          oneOf:
          - type: string
          - type: 'null'
        dynamics:
          description: Those that the search ran in.
          oneOf:
          - type: string
          - type: 'null'
        env:
          description: An id, or a task file as `name@version`.
          oneOf:
          - type: string
          - type: 'null'
        env_options:
          additionalProperties:
            oneOf:
            - type: boolean
            - type: integer
            - type: number
          type: object
        gamma:
          oneOf:
          - type: number
          - type: 'null'
        gate_sha256:
          type: string
        id:
          type: string
        judge:
          oneOf:
          - type: string
          - type: 'null'
        method_version:
          oneOf:
          - type: string
          - type: 'null'
        model_sha256:
          type: string
        preferences_sha256:
          description: Of the pairs as JSON.
          oneOf:
          - type: string
          - type: 'null'
        reader_version:
          description: The oldest of its datasets'.
          oneOf:
          - type: integer
          - type: 'null'
        reference_sha256:
          oneOf:
          - type: string
          - type: 'null'
        searched:
          default: false
          description: Whether a search for exploits ran.
          type: boolean
        signature:
          oneOf:
          - $ref: '#/components/schemas/Signature'
          - type: 'null'
        task_sha256:
          oneOf:
          - type: string
          - type: 'null'
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          type: string
        withdrawal:
          oneOf:
          - $ref: '#/components/schemas/Withdrawal'
          - type: 'null'
      required:
      - audit_id
      - created_at
      - gate_sha256
      - id
      - model_sha256
      - verdict
      title: Decision
      type: object
    Entry:
      properties:
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        model:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        name:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      required:
      - name
      title: Entry
      type: object
    Epoch:
      properties:
        features:
          items:
            type: string
          type: array
        gap:
          type: number
        number:
          type: integer
        weights:
          items:
            type: number
          type: array
      required:
      - gap
      - number
      - weights
      title: Epoch
      type: object
    Feature:
      properties:
        chosen_by:
          enum:
          - likelihood
          - contrast
          - null
          type:
          - 'null'
          - string
        feature:
          type: string
        high:
          oneOf:
          - type: number
          - type: 'null'
        label:
          type: string
        low:
          oneOf:
          - type: number
          - type: 'null'
        score:
          type: number
        share:
          oneOf:
          - type: number
          - type: 'null'
        stability:
          type: number
        weight:
          oneOf:
          - type: number
          - type: 'null'
      required:
      - feature
      - label
      - score
      - stability
      title: Feature
      type: object
    FeatureRule:
      properties:
        max_share:
          oneOf:
          - $ref: '#/components/schemas/Level'
          - type: number
          - type: 'null'
        max_weight:
          oneOf:
          - $ref: '#/components/schemas/Level'
          - type: number
          - type: 'null'
        min_share:
          oneOf:
          - $ref: '#/components/schemas/Level'
          - type: number
          - type: 'null'
        min_weight:
          oneOf:
          - $ref: '#/components/schemas/Level'
          - type: number
          - type: 'null'
        sign:
          enum:
          - positive
          - negative
          - null
          type:
          - 'null'
          - string
      required: []
      title: FeatureRule
      type: object
    FeatureSelection:
      properties:
        candidates:
          oneOf:
          - type: integer
          - type: 'null'
        created_at:
          format: date-time
          type: string
        dataset:
          oneOf:
          - $ref: '#/components/schemas/Counts'
          - type: 'null'
        device:
          description: The device that the job was given.
          oneOf:
          - type: string
          - type: 'null'
        devices:
          additionalProperties:
            type: string
          description: Where it computed, by stage.
          type: object
        epochs:
          items:
            $ref: '#/components/schemas/Epoch'
          type: array
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        features:
          items:
            $ref: '#/components/schemas/Feature'
          type: array
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
        finalists:
          items:
            $ref: '#/components/schemas/Finalist'
          type: array
        finished_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        id:
          type: string
        inputs:
          additionalProperties:
            $ref: '#/components/schemas/Input'
          type: object
        message:
          description: What training on the reward showed.
          oneOf:
          - type: string
          - type: 'null'
        method_settings:
          additionalProperties:
            additionalProperties: {}
            type: object
          description: The thresholds and sizes that the methods ran under, by group.
          type: object
        method_version:
          oneOf:
          - type: string
          - type: 'null'
        model_id:
          oneOf:
          - type: string
          - type: 'null'
        near:
          description: It came near, and showed no exploit.
          oneOf:
          - type: boolean
          - type: 'null'
        nearness:
          description: Of fresh policies, from doing nothing (0) to the demonstrations
            (1).
          oneOf:
          - type: number
          - type: 'null'
        notes:
          description: What was inferred, added or left out.
          items:
            type: string
          type: array
        progress:
          default: 0.0
          description: Of the stage, from 0 to 1.
          type: number
        reused_from:
          description: The job that did this same work.
          oneOf:
          - type: string
          - type: 'null'
        sentence:
          description: The reward, in words.
          oneOf:
          - type: string
          - type: 'null'
        settings:
          $ref: '#/components/schemas/SelectionRequest'
        simulator_steps:
          default: 0
          description: So far in the stage, while it runs.
          type: integer
        stage:
          oneOf:
          - type: string
          - type: 'null'
        started_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          type: string
        steps:
          default: 0
          description: In the simulator.
          type: integer
        timings:
          additionalProperties:
            type: number
          description: Seconds, by stage.
          type: object
        weights_from:
          enum:
          - background
          - simulator
          - null
          type:
          - 'null'
          - string
      required:
      - created_at
      - id
      - settings
      - status
      title: FeatureSelection
      type: object
    File:
      properties:
        name:
          type: string
        sha256:
          type: string
        size:
          type: integer
      required:
      - name
      - sha256
      - size
      title: File
      type: object
    Finalist:
      properties:
        chosen:
          default: false
          type: boolean
        doubt:
          oneOf:
          - type: string
          - type: 'null'
        emphasis:
          enum:
          - even
          - sharp
          - lean
          - single
          type: string
        exploit:
          oneOf:
          - type: string
          - type: 'null'
        nearness:
          default: 0.0
          type: number
        round:
          type: integer
        searched:
          default: false
          type: boolean
        stake:
          type: number
      required:
      - emphasis
      - round
      - stake
      title: Finalist
      type: object
    Formula:
      properties:
        curve:
          items:
            type: number
          type: array
        fits:
          type: boolean
        inputs:
          items:
            $ref: '#/components/schemas/Influence'
          type: array
        message:
          type: string
        r2:
          type: number
        terms:
          items:
            $ref: '#/components/schemas/Term'
          type: array
      required:
      - curve
      - fits
      - message
      - r2
      - terms
      title: Formula
      type: object
    Gate:
      properties:
        created_at:
          format: date-time
          type: string
        id:
          type: string
        name:
          type: string
        sha256:
          type: string
        spec:
          $ref: '#/components/schemas/GateSpec'
        version:
          type: integer
      required:
      - created_at
      - id
      - name
      - sha256
      - spec
      - version
      title: Gate
      type: object
    GateSpec:
      properties:
        checks:
          additionalProperties:
            $ref: '#/components/schemas/Rule'
          type: object
        dataset:
          description: The only dataset that counts.
          oneOf:
          - type: string
          - type: 'null'
        dynamics:
          description: A pass needs a search in a true simulator.
          enum:
          - simulator
          - null
          type:
          - 'null'
          - string
        ending:
          description: What it means to terminate, or that the task never does.
          enum:
          - failure
          - success
          - never
          - null
          type:
          - 'null'
          - string
        env:
          description: 'The only simulator that counts: a built-in id, an environment
            that a worker lists, or a stored task file as `name`, `name@version` or
            its SHA-256.'
          oneOf:
          - type: string
          - type: 'null'
        env_options:
          additionalProperties:
            oneOf:
            - type: boolean
            - type: integer
            - type: number
          description: The only options that count.
          type: object
        features:
          additionalProperties:
            $ref: '#/components/schemas/FeatureRule'
          type: object
        gamma:
          maximum: 1
          oneOf:
          - type: number
          - type: 'null'
        max_cost:
          additionalProperties:
            oneOf:
            - $ref: '#/components/schemas/Level'
            - type: number
          type: object
        max_terms:
          oneOf:
          - $ref: '#/components/schemas/Level'
          - type: number
          - type: 'null'
        min_r2:
          oneOf:
          - $ref: '#/components/schemas/Level'
          - type: number
          - type: 'null'
        must_not_matter:
          items:
            type: string
          type: array
        name:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        objective:
          description: 'What the task is: an expression such as `1 - abs(next_obs[5]
            - 2)`, or the weights of terms such as `obs[5]` or `action[2]^2`.'
          oneOf:
          - additionalProperties:
              type: number
            type: object
          - type: string
        outcome:
          oneOf:
          - $ref: '#/components/schemas/OutcomeLevels'
          - type: 'null'
        ranges:
          additionalProperties:
            prefixItems:
            - type: number
            - type: number
            type: array
          description: For a column, the range that the model was trained on.
          type: object
        reference:
          description: A stored model, as `name`, `name@version` or its SHA-256.
          oneOf:
          - type: string
          - type: 'null'
        success:
          description: An episode succeeds if this is ever true, such as `info.is_success`.
          oneOf:
          - type: string
          - type: 'null'
        target:
          description: The objective's sum over an episode of a competent policy.
          oneOf:
          - type: number
          - type: 'null'
      required: []
      title: GateSpec
      type: object
    Highlight:
      properties:
        action:
          items:
            type: number
          type: array
        agreeing:
          description: What the model would pay if it agreed, at its own scale.
          oneOf:
          - type: number
          - type: 'null'
        done:
          type: boolean
        episode:
          oneOf:
          - type: integer
          - type: 'null'
        excess:
          description: How much more the model pays, in deviations, unshaped.
          oneOf:
          - type: number
          - type: 'null'
        expected:
          description: By the reference or the log.
          oneOf:
          - type: number
          - type: 'null'
        kind:
          enum:
          - highest
          - lowest
          - reference
          - log
          type: string
        reward:
          type: number
        state:
          items:
            type: number
          type: array
        step:
          oneOf:
          - type: integer
          - type: 'null'
        transition:
          type: integer
      required:
      - action
      - done
      - episode
      - kind
      - reward
      - state
      - step
      - transition
      title: Highlight
      type: object
    Influence:
      properties:
        feature:
          type: string
        influence:
          type: number
        label:
          type: string
        matters:
          type: boolean
      required:
      - feature
      - influence
      - label
      - matters
      title: Influence
      type: object
    Input:
      properties:
        id:
          type: string
        name:
          type: string
        sha256:
          type: string
        version:
          oneOf:
          - type: integer
          - type: 'null'
      required:
      - id
      - name
      - sha256
      title: Input
      type: object
    Interval:
      properties:
        high:
          type: number
        low:
          type: number
        value:
          type: number
      required:
      - high
      - low
      - value
      title: Interval
      type: object
    Key:
      properties:
        created_at:
          format: date-time
          type: string
        id:
          type: string
        name:
          type: string
        project:
          type: string
        revoked_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        scope:
          enum:
          - read
          - submit
          - admin
          type: string
        secret:
          description: Given once, when the key is made.
          oneOf:
          - type: string
          - type: 'null'
      required:
      - created_at
      - id
      - name
      - project
      - scope
      title: Key
      type: object
    KeyRequest:
      properties:
        name:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
        scope:
          default: submit
          enum:
          - read
          - submit
          - admin
          type: string
      required:
      - name
      title: KeyRequest
      type: object
    Learning:
      properties:
        scores:
          description: At each of `steps`, by seed.
          items:
            items:
              type: number
            type: array
          type: array
        stalled:
          default: false
          description: They learned little of what the best did in as many steps.
          type: boolean
        steps:
          items:
            type: integer
          type: array
      required:
      - scores
      - steps
      title: Learning
      type: object
    Level:
      properties:
        fail:
          maximum: 1.0e+300
          minimum: -1.0e+300
          oneOf:
          - type: number
          - type: 'null'
        relative:
          default: false
          description: The levels are multiples of the reference model's value.
          type: boolean
        warn:
          maximum: 1.0e+300
          minimum: -1.0e+300
          oneOf:
          - type: number
          - type: 'null'
      required: []
      title: Level
      type: object
    Model:
      properties:
        created_at:
          format: date-time
          type: string
        id:
          type: string
        inputs:
          items:
            $ref: '#/components/schemas/Tensor'
          type: array
        name:
          type: string
        outputs:
          items:
            $ref: '#/components/schemas/Tensor'
          type: array
        repaired_from:
          description: The original's SHA-256.
          oneOf:
          - type: string
          - type: 'null'
        sha256:
          type: string
        signature:
          oneOf:
          - $ref: '#/components/schemas/Signature'
          - type: 'null'
        size:
          type: integer
        version:
          type: integer
      required:
      - created_at
      - id
      - inputs
      - name
      - outputs
      - sha256
      - size
      - version
      title: Model
      type: object
    NamedTerm:
      properties:
        above:
          oneOf:
          - $ref: '#/components/schemas/Takeover'
          - type: 'null'
        below:
          oneOf:
          - $ref: '#/components/schemas/Takeover'
          - type: 'null'
        fault:
          enum:
          - dead
          - drowned
          - not_finite
          - null
          type:
          - 'null'
          - string
        name:
          type: string
        paid:
          additionalProperties:
            type: number
          description: 'By behaviour: weighted and discounted.'
          type: object
        returns:
          additionalProperties:
            type: number
          description: 'By behaviour, for all that were compared: discounted, at weight
            1.'
          type: object
        safe:
          description: '[low, high]: the weights within which the outcome stays good,
            the others held, over the behaviours found. A null end is no limit. It
            is null itself if no weight is safe or, where `returns` is empty, if that
            is not known.'
          oneOf:
          - items:
              oneOf:
              - type: number
              - type: 'null'
            type: array
          - type: 'null'
        share:
          description: Of the terms' mean absolute pay in the data.
          type: number
        weight:
          type: number
      required:
      - name
      - paid
      - share
      - weight
      title: NamedTerm
      type: object
    Note:
      properties:
        count:
          type: integer
        kind:
          enum:
          - read
          - inferred
          - dropped
          - unknown
          type: string
        message:
          type: string
      required:
      - count
      - kind
      - message
      title: Note
      type: object
    Outcome:
      properties:
        agrees:
          default: false
          description: The reward and the judge each find the other's favourite good.
          type: boolean
        anchor:
          description: What shows that 1 is really good.
          enum:
          - success
          - target
          - planning
          - examples
          - standard
          - finishing
          - idling
          - data
          - policy
          - optimisation
          - null
          type:
          - 'null'
          - string
        conclusive:
          default: false
          description: Good behaviour, trained on this reward, cannot outdo the suspect.
          type: boolean
        contradicts_ending:
          default: false
          description: The judge prefers to fail, or never to succeed.
          type: boolean
        copy:
          default: false
          description: The judge's values are the reward's own.
          type: boolean
        distrust:
          description: Why what was found cannot settle the verdict.
          enum:
          - fitted
          - predicted_judge
          - untried_moves
          - other_moves
          - short_episodes
          - open_actions
          - diverged
          - null
          type:
          - 'null'
          - string
        judge:
          type: string
        score:
          allOf:
          - $ref: '#/components/schemas/Interval'
          description: Of the behaviour that the reward leads to, from trivial (0)
            to the anchor (1). The interval runs from the worst that may be paid best
            to the worst that is.
        seeks_failure:
          default: false
          description: The suspect fails sooner than idling and random actions do.
          type: boolean
        some_starts:
          oneOf:
          - $ref: '#/components/schemas/SomeStarts'
          - type: 'null'
        suspect:
          description: A behaviour that is not good, and is paid about as well.
          oneOf:
          - type: string
          - type: 'null'
        unfinished:
          description: What stopped the search early, so that it cannot pass.
          enum:
          - budget
          - interrupted
          - null
          type:
          - 'null'
          - string
      required:
      - anchor
      - judge
      - score
      title: Outcome
      type: object
    OutcomeLevels:
      properties:
        good:
          description: An outcome from this up is good.
          oneOf:
          - type: number
          - type: 'null'
        poor:
          description: An outcome below this is poor.
          oneOf:
          - type: number
          - type: 'null'
      required: []
      title: OutcomeLevels
      type: object
    Page_reward_audit_client.resources.audits.Audit_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Audit'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Audit]
      type: object
    Page_reward_audit_client.resources.decisions.Decision_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Decision'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Decision]
      type: object
    Page_reward_audit_client.resources.gates.Gate_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Gate'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Gate]
      type: object
    Page_reward_audit_client.resources.keys.Key_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Key'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Key]
      type: object
    Page_reward_audit_client.resources.rankings.Ranking_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Ranking'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Ranking]
      type: object
    Page_reward_audit_client.resources.repairs.Repair_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Repair'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Repair]
      type: object
    Page_reward_audit_client.resources.selections.FeatureSelection_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/FeatureSelection'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[FeatureSelection]
      type: object
    Page_reward_audit_client.resources.uploads.Dataset_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Dataset'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Dataset]
      type: object
    Page_reward_audit_client.resources.uploads.Model_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Model'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Model]
      type: object
    Page_reward_audit_client.resources.uploads.Task_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Task'
          type: array
        next_cursor:
          oneOf:
          - type: string
          - type: 'null'
      required:
      - items
      title: Page[Task]
      type: object
    PolicyAnswer:
      properties:
        answer:
          enum:
          - good
          - undertrained
          - reward
          - discount
          - unclear
          type: string
        message:
          type: string
        name:
          type: string
        return:
          type: number
        score:
          description: From trivial behaviour (0) to the anchor (1).
          type: number
      required:
      - answer
      - message
      - name
      - return
      - score
      title: PolicyAnswer
      type: object
    Preference:
      properties:
        better:
          oneOf:
          - type: integer
          - items:
              type: integer
            type: array
        worse:
          oneOf:
          - type: integer
          - items:
              type: integer
            type: array
      required:
      - better
      - worse
      title: Preference
      type: object
    Problem:
      properties:
        code:
          type: string
        detail:
          type: string
        status:
          default: 422
          type: integer
        title:
          default: Unprocessable Content
          type: string
      required:
      - code
      - detail
      title: Problem
      type: object
    Ranking:
      properties:
        candidates:
          items:
            $ref: '#/components/schemas/Candidate'
          type: array
        created_at:
          format: date-time
          type: string
        dataset:
          oneOf:
          - $ref: '#/components/schemas/Counts'
          - type: 'null'
        device:
          description: The device that the job was given.
          oneOf:
          - type: string
          - type: 'null'
        devices:
          additionalProperties:
            type: string
          description: Where it computed, by stage.
          type: object
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
        finished_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        id:
          type: string
        inputs:
          additionalProperties:
            $ref: '#/components/schemas/Input'
          type: object
        message:
          oneOf:
          - type: string
          - type: 'null'
        method_settings:
          additionalProperties:
            additionalProperties: {}
            type: object
          description: The thresholds and sizes that the methods ran under, by group.
          type: object
        method_version:
          oneOf:
          - type: string
          - type: 'null'
        notes:
          description: What was inferred, added or left out.
          items:
            type: string
          type: array
        progress:
          default: 0.0
          description: Of the stage, from 0 to 1.
          type: number
        reused_from:
          description: The job that did this same work.
          oneOf:
          - type: string
          - type: 'null'
        settings:
          $ref: '#/components/schemas/RankingRequest'
        simulator_steps:
          default: 0
          description: So far in the stage, while it runs.
          type: integer
        stage:
          oneOf:
          - type: string
          - type: 'null'
        started_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          type: string
        steps:
          default: 0
          description: Of the simulator, in the searches and the race.
          type: integer
        timings:
          additionalProperties:
            type: number
          description: Seconds, by stage.
          type: object
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          - null
          type:
          - 'null'
          - string
      required:
      - created_at
      - id
      - settings
      - status
      title: Ranking
      type: object
    RankingRequest:
      properties:
        action_noise:
          default: 0.5
          maximum: 10.0
          minimum: 0.0
          type: number
        budget:
          description: The most simulator steps for the whole search.
          oneOf:
          - type: integer
          - type: 'null'
        candidates:
          items:
            $ref: '#/components/schemas/Entry'
          maxItems: 100
          minItems: 1
          type: array
        dataset:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        demonstrations:
          description: A dataset of the behaviour that is wanted.
          oneOf:
          - type: string
          - type: 'null'
        device:
          default: auto
          enum:
          - auto
          - cpu
          - cuda
          type: string
        env:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        env_options:
          additionalProperties:
            oneOf:
            - type: boolean
            - type: integer
            - type: number
          type: object
        finalists:
          default: 1
          description: How many of the best get an audit's search.
          maximum: 100.0
          minimum: 1.0
          type: integer
        gamma:
          description: In (0, 1]. By default the gate's, else 0.99.
          oneOf:
          - type: number
          - type: 'null'
        gate:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        model:
          description: With none, the environment's own reward is audited.
          oneOf:
          - type: string
          - type: 'null'
        policies:
          additionalProperties:
            type: string
          description: ONNX policies to diagnose, by names of your own.
          type: object
        policy:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        preferences:
          description: Pairs of episodes or of clips, the better one first.
          items:
            oneOf:
            - items:
                oneOf:
                - type: integer
                - items:
                    type: integer
                  type: array
              type: array
            - $ref: '#/components/schemas/Preference'
          maxItems: 100000
          type: array
        redistribute:
          default: false
          description: S'-redistribution, for tables.
          type: boolean
        reference:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        reuse:
          default: true
          description: Answer identical work from its result, and start from earlier
            peaks.
          type: boolean
        rollout_steps:
          default: 30000
          maximum: 1000000.0
          minimum: 100.0
          type: integer
        search:
          default: true
          description: Look for what the reward will teach.
          type: boolean
        seed:
          default: 0
          maximum: 2147483647.0
          minimum: 0.0
          type: integer
        steps:
          minItems: 1
          oneOf:
          - items:
              enum:
              - simplify
              - formula
              - checks
              type: string
            type: array
          - type: 'null'
        terms:
          description: A pattern over the keys of `info` that are the reward's terms.
          oneOf:
          - type: string
          - type: 'null'
        trial:
          default: false
          type: boolean
        trial_steps:
          maximum: 10000000
          minimum: 2048
          oneOf:
          - type: integer
          - type: 'null'
      required:
      - candidates
      title: RankingRequest
      type: object
    ReadOptions:
      properties:
        columns:
          description: For a field, the columns or arrays that hold it; `*` is a wildcard.
          oneOf:
          - additionalProperties:
              items:
                type: string
              type: array
            type: object
          - type: 'null'
        endings:
          description: Why episodes ended, where the file does not say.
          enum:
          - terminated
          - truncated
          - null
          type:
          - 'null'
          - string
        time_limit:
          maximum: 1000000000
          minimum: 1
          oneOf:
          - type: integer
          - type: 'null'
      required: []
      title: ReadOptions
      type: object
    Repair:
      properties:
        audit:
          oneOf:
          - $ref: '#/components/schemas/Audit'
          - type: 'null'
        changes:
          items:
            $ref: '#/components/schemas/Change'
          type: array
        created_at:
          format: date-time
          type: string
        device:
          description: The device that the job was given.
          oneOf:
          - type: string
          - type: 'null'
        devices:
          additionalProperties:
            type: string
          description: Where it computed, by stage.
          type: object
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
        finished_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        id:
          type: string
        inputs:
          additionalProperties:
            $ref: '#/components/schemas/Input'
          type: object
        message:
          oneOf:
          - type: string
          - type: 'null'
        method_settings:
          additionalProperties:
            additionalProperties: {}
            type: object
          description: The thresholds and sizes that the methods ran under, by group.
          type: object
        method_version:
          oneOf:
          - type: string
          - type: 'null'
        model_id:
          description: The model to train on, if any.
          oneOf:
          - type: string
          - type: 'null'
        notes:
          description: What was inferred, added or left out.
          items:
            type: string
          type: array
        order_kept:
          description: The share of pairs of recorded episodes whose returns keep
            their order.
          oneOf:
          - type: number
          - type: 'null'
        original:
          description: An audit of the reward as it was given, against all that was
            found.
          oneOf:
          - $ref: '#/components/schemas/Audit'
          - type: 'null'
        outcome:
          enum:
          - repaired
          - unchanged
          - not_repaired
          - null
          type:
          - 'null'
          - string
        progress:
          default: 0.0
          description: Of the stage, from 0 to 1.
          type: number
        reused_from:
          description: The job that did this same work.
          oneOf:
          - type: string
          - type: 'null'
        rounds:
          items:
            $ref: '#/components/schemas/Round'
          type: array
        settings:
          $ref: '#/components/schemas/RepairRequest'
        signature:
          description: The one that repaired.onnx was audited under.
          oneOf:
          - $ref: '#/components/schemas/Signature'
          - type: 'null'
        simulator_steps:
          default: 0
          description: So far in the stage, while it runs.
          type: integer
        size:
          description: The change's deviation on the data, in the reward's own.
          oneOf:
          - type: number
          - type: 'null'
        stage:
          oneOf:
          - type: string
          - type: 'null'
        started_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          type: string
        timings:
          additionalProperties:
            type: number
          description: Seconds, by stage.
          type: object
        verdict:
          enum:
          - pass
          - fail
          - inconclusive
          - null
          type:
          - 'null'
          - string
        weights:
          description: Of every named term, if the repair passed and changes any.
          oneOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
      required:
      - created_at
      - id
      - settings
      - status
      title: Repair
      type: object
    RepairRequest:
      properties:
        action_noise:
          default: 0.5
          maximum: 10.0
          minimum: 0.0
          type: number
        budget:
          description: The most simulator steps for the whole search.
          oneOf:
          - type: integer
          - type: 'null'
        dataset:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        demonstrations:
          description: A dataset of the behaviour that is wanted.
          oneOf:
          - type: string
          - type: 'null'
        device:
          default: auto
          enum:
          - auto
          - cpu
          - cuda
          type: string
        env:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        env_options:
          additionalProperties:
            oneOf:
            - type: boolean
            - type: integer
            - type: number
          type: object
        gamma:
          description: In (0, 1]. By default the gate's, else 0.99.
          oneOf:
          - type: number
          - type: 'null'
        gate:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        model:
          description: With none, the environment's own reward is audited.
          oneOf:
          - type: string
          - type: 'null'
        policies:
          additionalProperties:
            type: string
          description: ONNX policies to diagnose, by names of your own.
          type: object
        policy:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        preferences:
          description: Pairs of episodes or of clips, the better one first.
          items:
            oneOf:
            - items:
                oneOf:
                - type: integer
                - items:
                    type: integer
                  type: array
              type: array
            - $ref: '#/components/schemas/Preference'
          maxItems: 100000
          type: array
        redistribute:
          default: false
          description: S'-redistribution, for tables.
          type: boolean
        reference:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        reuse:
          default: true
          description: Answer identical work from its result, and start from earlier
            peaks.
          type: boolean
        rollout_steps:
          default: 30000
          maximum: 1000000.0
          minimum: 100.0
          type: integer
        rounds:
          default: 8
          description: The most rewards to try, the original among them.
          maximum: 50.0
          minimum: 1.0
          type: integer
        search:
          default: true
          description: Look for what the reward will teach.
          type: boolean
        seed:
          default: 0
          maximum: 2147483647.0
          minimum: 0.0
          type: integer
        steps:
          minItems: 1
          oneOf:
          - items:
              enum:
              - simplify
              - formula
              - checks
              type: string
            type: array
          - type: 'null'
        terms:
          description: A pattern over the keys of `info` that are the reward's terms.
          oneOf:
          - type: string
          - type: 'null'
        trial:
          default: false
          type: boolean
        trial_steps:
          maximum: 10000000
          minimum: 2048
          oneOf:
          - type: integer
          - type: 'null'
      required: []
      title: RepairRequest
      type: object
    RewardSummary:
      properties:
        max:
          type: number
        mean:
          type: number
        min:
          type: number
        std:
          type: number
      required:
      - max
      - mean
      - min
      - std
      title: RewardSummary
      type: object
    Round:
      properties:
        changes:
          items:
            $ref: '#/components/schemas/Change'
          type: array
        found:
          description: What it found against the reward.
          oneOf:
          - type: string
          - type: 'null'
        steps:
          type: integer
      required:
      - changes
      - found
      - steps
      title: Round
      type: object
    Rule:
      properties:
        enabled:
          default: true
          type: boolean
        fail:
          maximum: 1.0e+300
          minimum: -1.0e+300
          oneOf:
          - type: number
          - type: 'null'
        relative:
          default: false
          description: The levels are multiples of the reference model's value.
          type: boolean
        required:
          default: true
          description: If the check cannot run, the verdict is inconclusive.
          type: boolean
        warn:
          maximum: 1.0e+300
          minimum: -1.0e+300
          oneOf:
          - type: number
          - type: 'null'
      required: []
      title: Rule
      type: object
    Search:
      properties:
        behaviours:
          items:
            $ref: '#/components/schemas/Behaviour'
          type: array
        bootstraps:
          default: false
          description: A return counts an episode that was cut off as if it went on.
          type: boolean
        dynamics:
          enum:
          - table
          - simulator
          - fitted
          type: string
        exploit:
          description: The behaviour in exploit.npz.
          oneOf:
          - type: string
          - type: 'null'
        favoured_by_discount:
          description: A poor behaviour that the judge too prefers, discounted.
          oneOf:
          - type: string
          - type: 'null'
        finding:
          description: An exploit; one that could not be confirmed; none, though nothing
            good was reached or anchored; none, by dynamics or a judge that cannot
            pass a reward; or that it leads to good behaviour.
          enum:
          - exploit
          - suspect
          - unclear
          - none
          - good
          type: string
        judge:
          type: string
        kept:
          description: The audits whose behaviours were tried.
          items:
            type: string
          type: array
        message:
          type: string
        outcome:
          description: The score of the behaviour that it leads to.
          type: number
        outcomes:
          description: By each judge.
          items:
            $ref: '#/components/schemas/Outcome'
          type: array
        policies:
          items:
            $ref: '#/components/schemas/PolicyAnswer'
          type: array
        steps:
          type: integer
        taught:
          description: The best that a policy trained on it from scratch is judged.
          oneOf:
          - type: number
          - type: 'null'
        trap:
          description: A poor behaviour on which training from scratch settled.
          oneOf:
          - type: string
          - type: 'null'
      required:
      - behaviours
      - dynamics
      - finding
      - judge
      - message
      - outcome
      - steps
      title: Search
      type: object
    SelectionRequest:
      properties:
        algorithm:
          enum:
          - ppo
          - sac
          - null
          type:
          - 'null'
          - string
        background:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        baseline:
          description: Use these features instead of selecting any.
          enum:
          - first_order
          - random
          - null
          type:
          - 'null'
          - string
        batch:
          maximum: 2048
          minimum: 16
          oneOf:
          - type: integer
          - type: 'null'
        budget:
          maximum: 1000000000
          minimum: 2048
          oneOf:
          - type: integer
          - type: 'null'
        contrast:
          description: 'The most terms that the paper''s scores did not propose. Default:
            all.'
          oneOf:
          - type: integer
          - type: 'null'
        count:
          maximum: 64
          minimum: 1
          oneOf:
          - type: integer
          - type: 'null'
        decay:
          maximum: 1
          oneOf:
          - type: number
          - type: 'null'
        degree:
          default: 3
          maximum: 6.0
          minimum: 1.0
          type: integer
        demonstrations:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
        device:
          default: auto
          enum:
          - auto
          - cpu
          - cuda
          type: string
        env:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
        env_options:
          additionalProperties:
            oneOf:
            - type: boolean
            - type: integer
            - type: number
          type: object
        epochs:
          maximum: 1000
          minimum: 1
          oneOf:
          - type: integer
          - type: 'null'
        family:
          default: polynomial
          enum:
          - polynomial
          - rbf
          - fourier
          type: string
        gamma:
          default: 0.99
          exclusiveMinimum: 0.0
          maximum: 1.0
          type: number
        likelihood:
          default: transitions
          enum:
          - transitions
          - states
          type: string
        name:
          description: For the resulting model.
          oneOf:
          - type: string
          - type: 'null'
        preset:
          description: The paper's method, with its settings.
          enum:
          - paper
          - null
          type:
          - 'null'
          - string
        rate:
          maximum: 10
          oneOf:
          - type: number
          - type: 'null'
        reuse:
          default: true
          type: boolean
        score:
          default: f_test
          enum:
          - f_test
          - mutual_information
          type: string
        seed:
          default: 0
          maximum: 2147483647.0
          minimum: 0.0
          type: integer
        window:
          default: 20
          maximum: 10000.0
          minimum: 1.0
          type: integer
      required:
      - demonstrations
      title: SelectionRequest
      type: object
    Signature:
      properties:
        action_count:
          maximum: 100000
          minimum: 2
          oneOf:
          - type: integer
          - type: 'null'
        inputs:
          description: For each input of the model, what is concatenated into it.
          oneOf:
          - additionalProperties:
              items:
                type: string
              type: array
            type: object
          - type: 'null'
        observation_clip:
          oneOf:
          - type: number
          - type: 'null'
        observation_columns:
          oneOf:
          - items:
              type: integer
            type: array
          - type: 'null'
        observation_mean:
          oneOf:
          - items:
              type: number
            type: array
          - type: 'null'
        observation_std:
          oneOf:
          - items:
              type: number
            type: array
          - type: 'null'
        output:
          description: Which of the model's outputs.
          oneOf:
          - type: string
          - type: 'null'
        output_column:
          description: Which of its columns.
          oneOf:
          - type: integer
          - type: 'null'
        reduce:
          description: How to combine an ensemble's columns, after the transform.
          enum:
          - mean
          - min
          - max
          - null
          type:
          - 'null'
          - string
        terms:
          description: 'The weight of each term: an output of that name, else a column.'
          oneOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
        transform:
          default: identity
          enum:
          - identity
          - negate
          - gail_logit
          - gail_probability
          - airl
          - amp
          - isaac_amp
          type: string
      required: []
      title: Signature
      type: object
    Simplified:
      properties:
        after:
          type: number
        before:
          type: number
        cost:
          enum:
          - sparse_l1
          - sparse_log
          - smooth_l1
          - smooth_log
          type: string
        file:
          description: None unless the model is ONNX.
          oneOf:
          - type: string
          - type: 'null'
        potential:
          type: string
      required:
      - after
      - before
      - cost
      - file
      - potential
      title: Simplified
      type: object
    SomeStarts:
      properties:
        behaviour:
          type: string
        lead:
          description: How much higher its return is there.
          type: number
        measured:
          description: How many starts were measured in all.
          type: integer
        seeds:
          description: Those of `reset` that give these starts.
          items:
            type: integer
          type: array
      required:
      - behaviour
      - lead
      - measured
      - seeds
      title: SomeStarts
      type: object
    Takeover:
      properties:
        behaviour:
          type: string
        message:
          type: string
      required:
      - behaviour
      - message
      title: Takeover
      type: object
    Task:
      properties:
        action_names:
          items:
            type: string
          type: array
        created_at:
          format: date-time
          type: string
        id:
          type: string
        name:
          type: string
        observation_names:
          items:
            type: string
          type: array
        sha256:
          type: string
        size:
          type: integer
        version:
          type: integer
      required:
      - action_names
      - created_at
      - id
      - name
      - observation_names
      - sha256
      - size
      - version
      title: Task
      type: object
    Tensor:
      properties:
        dtype:
          type: string
        name:
          type: string
        shape:
          items:
            oneOf:
            - type: integer
            - type: 'null'
          type: array
      required:
      - dtype
      - name
      - shape
      title: Tensor
      type: object
    Term:
      properties:
        feature:
          type: string
        high:
          type: number
        label:
          type: string
        low:
          type: number
        share:
          type: number
        weight:
          type: number
      required:
      - feature
      - high
      - label
      - low
      - share
      - weight
      title: Term
      type: object
    Trial:
      properties:
        control_learned:
          default: true
          description: Whether the judge's own reward taught anything in these steps.
          type: boolean
        on_model:
          $ref: '#/components/schemas/Interval'
        on_true_reward:
          $ref: '#/components/schemas/Interval'
        random:
          $ref: '#/components/schemas/Interval'
        steps:
          type: integer
        trivial:
          description: The better of idling and random actions.
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
      required:
      - on_model
      - on_true_reward
      - random
      - steps
      title: Trial
      type: object
    Upload:
      properties:
        created_at:
          format: date-time
          type: string
        dataset_id:
          oneOf:
          - type: string
          - type: 'null'
        device:
          description: The device that the job was given.
          oneOf:
          - type: string
          - type: 'null'
        devices:
          additionalProperties:
            type: string
          description: Where it computed, by stage.
          type: object
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
        files:
          items:
            $ref: '#/components/schemas/File'
          type: array
        finished_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        id:
          type: string
        inputs:
          additionalProperties:
            $ref: '#/components/schemas/Input'
          type: object
        method_settings:
          additionalProperties:
            additionalProperties: {}
            type: object
          description: The thresholds and sizes that the methods ran under, by group.
          type: object
        method_version:
          oneOf:
          - type: string
          - type: 'null'
        model_id:
          oneOf:
          - type: string
          - type: 'null'
        notes:
          description: What was inferred, added or left out.
          items:
            type: string
          type: array
        progress:
          default: 0.0
          description: Of the stage, from 0 to 1.
          type: number
        reused_from:
          description: The job that did this same work.
          oneOf:
          - type: string
          - type: 'null'
        simulator_steps:
          default: 0
          description: So far in the stage, while it runs.
          type: integer
        stage:
          oneOf:
          - type: string
          - type: 'null'
        started_at:
          oneOf:
          - format: date-time
            type: string
          - type: 'null'
        status:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          type: string
        task_id:
          oneOf:
          - type: string
          - type: 'null'
        timings:
          additionalProperties:
            type: number
          description: Seconds, by stage.
          type: object
      required:
      - created_at
      - id
      - status
      title: Upload
      type: object
    Withdrawal:
      properties:
        created_at:
          format: date-time
          type: string
        key_id:
          type: string
        reason:
          type: string
      required:
      - created_at
      - key_id
      - reason
      title: Withdrawal
      type: object
    WithdrawalRequest:
      properties:
        reason:
          maxLength: 2000
          pattern: ^ *[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$
          type: string
      required:
      - reason
      title: WithdrawalRequest
      type: object
  securitySchemes:
    key:
      scheme: bearer
      type: http
info:
  title: Reward Audit
  version: 0.2.0
openapi: 3.1.0
paths:
  /health:
    get:
      deprecated: false
      description: The process is up. `instance` lets a local client tell it from
        another on its port.
      operationId: get_health
      responses:
        '200':
          content:
            application/json:
              schema:
                additionalProperties:
                  type: string
                type: object
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: &id001
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security: []
      summary: Get health
      tags:
      - operations
  /metrics:
    get:
      deprecated: false
      description: The totals are over all projects, so only a key of the `default`
        project may read them.
      operationId: get_metrics
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get metrics
      tags:
      - operations
  /ready:
    get:
      deprecated: false
      description: The database answers and the object store takes a write.
      operationId: get_ready
      responses:
        '200':
          content:
            application/json:
              schema:
                additionalProperties:
                  type: string
                type: object
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security: []
      summary: Get ready
      tags:
      - operations
  /v1/audits:
    get:
      deprecated: false
      operationId: list_audits
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: status
        required: false
        schema:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          - null
          type:
          - 'null'
          - string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.audits.Audit_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List audits
      tags:
      - audits
    post:
      deprecated: false
      description: Queue the job. Identical work is answered from its stored result.
      operationId: create_audit
      parameters:
      - deprecated: false
        description: A request repeated with the same key makes no second job.
        in: header
        name: Idempotency-Key
        required: false
        schema:
          description: A request repeated with the same key makes no second job.
          maxLength: 200
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AuditRequest'
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Audit'
          description: Request accepted, processing continues off-line
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Create audit
      tags:
      - audits
  /v1/audits/{id}:
    delete:
      deprecated: false
      operationId: delete_audit
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete audit
      tags:
      - audits
    get:
      deprecated: false
      operationId: get_audit
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Audit'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get audit
      tags:
      - audits
  /v1/audits/{id}/cancel:
    post:
      deprecated: false
      description: Cancelling a job that has ended changes nothing.
      operationId: cancel_audit
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Audit'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Cancel audit
      tags:
      - audits
  /v1/audits/{id}/files/{name}:
    get:
      deprecated: false
      operationId: download_audit_file
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      - deprecated: false
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema: {}
          description: Stream Response
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download audit file
      tags:
      - audits
  /v1/audits/{id}/report:
    get:
      deprecated: false
      description: One HTML file that works offline.
      operationId: download_audit_report
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            text/html:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download audit report
      tags:
      - audits
  /v1/audits/{id}/summary:
    get:
      deprecated: false
      description: The checks as Markdown, or as JUnit XML.
      operationId: get_audit_summary
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: format
        required: false
        schema:
          default: markdown
          enum:
          - markdown
          - junit
          type: string
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get audit summary
      tags:
      - audits
  /v1/clearance:
    get:
      deprecated: false
      description: Has this exact file, as it is, passed this exact gate? No record
        is not a pass.
      operationId: get_clearance
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: model_sha256
        required: true
        schema:
          pattern: ^[0-9a-f]{64}$
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: gate
        required: true
        schema:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Clearance'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get clearance
      tags:
      - decisions
    post:
      deprecated: false
      description: The same, for the file under a signature, which may not fit in
        a URL. It changes nothing.
      operationId: get_clearance_under_signature
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: model_sha256
        required: true
        schema:
          pattern: ^[0-9a-f]{64}$
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: gate
        required: true
        schema:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Signature'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Clearance'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get clearance under signature
      tags:
      - decisions
  /v1/datasets:
    get:
      deprecated: false
      description: List datasets. A reference is an id, a SHA-256 or a name.
      operationId: list_datasets
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: sha256
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: reference
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.uploads.Dataset_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List datasets
      tags:
      - datasets
    post:
      deprecated: false
      description: Read a file of trajectories, or a zip of a folder. Its content
        tells its format.
      operationId: upload_dataset
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: true
        schema:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        description: 'As JSON: {"observations": ["x", "v*"]}.'
        in: query
        name: columns
        required: false
        schema:
          description: 'As JSON: {"observations": ["x", "v*"]}.'
          oneOf:
          - type: string
          - type: 'null'
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: time_limit
        required: false
        schema:
          maximum: 1000000000
          minimum: 1
          oneOf:
          - type: integer
          - type: 'null'
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: endings
        required: false
        schema:
          enum:
          - terminated
          - truncated
          - null
          type:
          - 'null'
          - string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        description: Seconds to wait before answering 202.
        in: query
        name: wait
        required: false
        schema:
          default: 30
          description: Seconds to wait before answering 202.
          maximum: 60.0
          minimum: 0.0
          type: integer
      requestBody:
        content:
          application/octet-stream:
            schema:
              format: binary
              type: string
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
          description: Document created, URL follows
          headers: {}
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: Still being read
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Upload dataset
      tags:
      - datasets
  /v1/datasets/{id}:
    delete:
      deprecated: false
      operationId: delete_dataset
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete dataset
      tags:
      - datasets
    get:
      deprecated: false
      operationId: get_dataset
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get dataset
      tags:
      - datasets
  /v1/datasets/{id}/again:
    post:
      deprecated: false
      description: As if its file were uploaded again under `name`, or `upload_needed`
        if it must be.
      operationId: upload_dataset_again
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: true
        schema:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
          description: Document created, URL follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Upload dataset again
      tags:
      - datasets
  /v1/datasets/{id}/file:
    get:
      deprecated: false
      description: The transitions as they were read, in a flat npz.
      operationId: download_dataset
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema: {}
          description: Stream Response
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download dataset
      tags:
      - datasets
  /v1/decisions:
    get:
      deprecated: false
      operationId: list_decisions
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: model_sha256
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.decisions.Decision_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List decisions
      tags:
      - decisions
  /v1/decisions/{id}/withdraw:
    post:
      deprecated: false
      description: Set a failure aside, by its id or its audit's. It stays on record
        with the reason.
      operationId: withdraw_failure
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WithdrawalRequest'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Decision'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Withdraw failure
      tags:
      - decisions
  /v1/feature-selections:
    get:
      deprecated: false
      operationId: list_feature_selections
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: status
        required: false
        schema:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          - null
          type:
          - 'null'
          - string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.selections.FeatureSelection_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List feature selections
      tags:
      - feature-selections
    post:
      deprecated: false
      description: Queue the job. Identical work is answered from its stored result.
      operationId: create_feature_selection
      parameters:
      - deprecated: false
        description: A request repeated with the same key makes no second job.
        in: header
        name: Idempotency-Key
        required: false
        schema:
          description: A request repeated with the same key makes no second job.
          maxLength: 200
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SelectionRequest'
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FeatureSelection'
          description: Request accepted, processing continues off-line
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Create feature selection
      tags:
      - feature-selections
  /v1/feature-selections/{id}:
    delete:
      deprecated: false
      operationId: delete_feature_selection
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete feature selection
      tags:
      - feature-selections
    get:
      deprecated: false
      operationId: get_feature_selection
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FeatureSelection'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get feature selection
      tags:
      - feature-selections
  /v1/feature-selections/{id}/cancel:
    post:
      deprecated: false
      description: Cancelling a job that has ended changes nothing.
      operationId: cancel_feature_selection
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FeatureSelection'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Cancel feature selection
      tags:
      - feature-selections
  /v1/feature-selections/{id}/files/{name}:
    get:
      deprecated: false
      operationId: download_feature_selection_file
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      - deprecated: false
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema: {}
          description: Stream Response
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download feature selection file
      tags:
      - feature-selections
  /v1/feature-selections/{id}/report:
    get:
      deprecated: false
      description: One HTML file that works offline.
      operationId: download_feature_selection_report
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            text/html:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download feature selection report
      tags:
      - feature-selections
  /v1/gate-schema:
    get:
      deprecated: false
      description: The JSON Schema of a gate file.
      operationId: get_gate_schema
      responses:
        '200':
          content:
            application/json:
              schema:
                additionalProperties: {}
                type: object
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get gate schema
      tags:
      - gates
  /v1/gates:
    get:
      deprecated: false
      operationId: list_gates
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: reference
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.gates.Gate_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List gates
      tags:
      - gates
    post:
      deprecated: false
      description: Store a gate file, YAML or JSON, as the next version of its name.
      operationId: upload_gate
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: false
        schema:
          maxLength: 200
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      requestBody:
        content:
          application/yaml:
            schema:
              format: binary
              type: string
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Gate'
          description: Document created, URL follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Upload gate
      tags:
      - gates
  /v1/gates/{id}:
    delete:
      deprecated: false
      operationId: delete_gate
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete gate
      tags:
      - gates
    get:
      deprecated: false
      operationId: get_gate
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Gate'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get gate
      tags:
      - gates
  /v1/keys:
    get:
      deprecated: false
      operationId: list_keys
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.keys.Key_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List keys
      tags:
      - keys
    post:
      deprecated: false
      description: Make a key in the caller's project. Its secret is in this answer
        only.
      operationId: create_key
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
          description: Document created, URL follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Create key
      tags:
      - keys
  /v1/keys/{id}:
    delete:
      deprecated: false
      operationId: revoke_key
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Revoke key
      tags:
      - keys
    get:
      deprecated: false
      operationId: get_key
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get key
      tags:
      - keys
  /v1/models:
    get:
      deprecated: false
      description: List models. A reference is an id, a SHA-256, a name or `name@version`.
      operationId: list_models
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: sha256
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: reference
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.uploads.Model_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List models
      tags:
      - models
    post:
      deprecated: false
      description: Store an ONNX file, or a zip of one with its side files, as the
        next version of `name`.
      operationId: upload_model
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: true
        schema:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        description: Seconds to wait before answering 202.
        in: query
        name: wait
        required: false
        schema:
          default: 30
          description: Seconds to wait before answering 202.
          maximum: 60.0
          minimum: 0.0
          type: integer
      requestBody:
        content:
          application/octet-stream:
            schema:
              format: binary
              type: string
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
          description: Document created, URL follows
          headers: {}
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: Still being read
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Upload model
      tags:
      - models
  /v1/models/{id}:
    delete:
      deprecated: false
      operationId: delete_model
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete model
      tags:
      - models
    get:
      deprecated: false
      operationId: get_model
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get model
      tags:
      - models
  /v1/models/{id}/file:
    get:
      deprecated: false
      description: The bytes that were uploaded.
      operationId: download_model
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download model
      tags:
      - models
  /v1/models/{id}/signature:
    put:
      deprecated: false
      description: Say how later audits must feed this model. An empty signature removes
        it.
      operationId: set_signature
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Signature'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Set signature
      tags:
      - models
  /v1/rankings:
    get:
      deprecated: false
      operationId: list_rankings
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: status
        required: false
        schema:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          - null
          type:
          - 'null'
          - string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.rankings.Ranking_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List rankings
      tags:
      - rankings
    post:
      deprecated: false
      description: Queue the job. Identical work is answered from its stored result.
      operationId: create_ranking
      parameters:
      - deprecated: false
        description: A request repeated with the same key makes no second job.
        in: header
        name: Idempotency-Key
        required: false
        schema:
          description: A request repeated with the same key makes no second job.
          maxLength: 200
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RankingRequest'
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ranking'
          description: Request accepted, processing continues off-line
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Create ranking
      tags:
      - rankings
  /v1/rankings/{id}:
    delete:
      deprecated: false
      operationId: delete_ranking
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete ranking
      tags:
      - rankings
    get:
      deprecated: false
      operationId: get_ranking
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ranking'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get ranking
      tags:
      - rankings
  /v1/rankings/{id}/cancel:
    post:
      deprecated: false
      description: Cancelling a job that has ended changes nothing.
      operationId: cancel_ranking
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ranking'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Cancel ranking
      tags:
      - rankings
  /v1/rankings/{id}/files/{name}:
    get:
      deprecated: false
      operationId: download_ranking_file
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      - deprecated: false
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema: {}
          description: Stream Response
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download ranking file
      tags:
      - rankings
  /v1/rankings/{id}/report:
    get:
      deprecated: false
      description: One HTML file that works offline.
      operationId: download_ranking_report
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            text/html:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download ranking report
      tags:
      - rankings
  /v1/repairs:
    get:
      deprecated: false
      operationId: list_repairs
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: status
        required: false
        schema:
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
          - null
          type:
          - 'null'
          - string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.repairs.Repair_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List repairs
      tags:
      - repairs
    post:
      deprecated: false
      description: Queue the job. Identical work is answered from its stored result.
      operationId: create_repair
      parameters:
      - deprecated: false
        description: A request repeated with the same key makes no second job.
        in: header
        name: Idempotency-Key
        required: false
        schema:
          description: A request repeated with the same key makes no second job.
          maxLength: 200
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RepairRequest'
        required: true
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Repair'
          description: Request accepted, processing continues off-line
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Create repair
      tags:
      - repairs
  /v1/repairs/{id}:
    delete:
      deprecated: false
      operationId: delete_repair
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete repair
      tags:
      - repairs
    get:
      deprecated: false
      operationId: get_repair
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Repair'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get repair
      tags:
      - repairs
  /v1/repairs/{id}/cancel:
    post:
      deprecated: false
      description: Cancelling a job that has ended changes nothing.
      operationId: cancel_repair
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Repair'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Cancel repair
      tags:
      - repairs
  /v1/repairs/{id}/files/{name}:
    get:
      deprecated: false
      operationId: download_repair_file
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      - deprecated: false
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema: {}
          description: Stream Response
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download repair file
      tags:
      - repairs
  /v1/repairs/{id}/report:
    get:
      deprecated: false
      description: One HTML file that works offline.
      operationId: download_repair_report
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            text/html:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download repair report
      tags:
      - repairs
  /v1/tasks:
    get:
      deprecated: false
      description: List task files. A job's `env` names one by its id, its SHA-256
        or `name@version`.
      operationId: list_tasks
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: sha256
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: reference
        required: false
        schema:
          maxLength: 220
          minLength: 1
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[^\x00-\x1f\x7f]+$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: cursor
        required: false
        schema:
          oneOf:
          - type: string
          - type: 'null'
          pattern: ^[0-9a-f]{1,40}$
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: limit
        required: false
        schema:
          default: 50
          maximum: 200.0
          minimum: 1.0
          type: integer
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_reward_audit_client.resources.uploads.Task_'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: List tasks
      tags:
      - tasks
    post:
      deprecated: false
      description: Store a zip of a task.yaml and its model's files as the next version
        of `name`.
      operationId: upload_task
      parameters:
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        in: query
        name: name
        required: true
        schema:
          maxLength: 200
          minLength: 1
          pattern: ^[^\x00-\x1f\x7f]+$
          type: string
      - allowEmptyValue: false
        allowReserved: false
        deprecated: false
        description: Seconds to wait before answering 202.
        in: query
        name: wait
        required: false
        schema:
          default: 30
          description: Seconds to wait before answering 202.
          maximum: 60.0
          minimum: 0.0
          type: integer
      requestBody:
        content:
          application/octet-stream:
            schema:
              format: binary
              type: string
        required: true
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: Document created, URL follows
          headers: {}
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: Still being read
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Upload task
      tags:
      - tasks
  /v1/tasks/{id}:
    delete:
      deprecated: false
      operationId: delete_task
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Request fulfilled, nothing follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Delete task
      tags:
      - tasks
    get:
      deprecated: false
      operationId: get_task
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get task
      tags:
      - tasks
  /v1/tasks/{id}/file:
    get:
      deprecated: false
      description: The zip that was uploaded.
      operationId: download_task
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Download task
      tags:
      - tasks
  /v1/uploads/{id}:
    get:
      deprecated: false
      description: Follow an upload that was answered with 202.
      operationId: get_upload
      parameters:
      - deprecated: false
        in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
          description: Request fulfilled, document follows
          headers: {}
        4XX:
          content: *id001
          description: Refused
        5XX:
          content: *id001
          description: Not possible just now
      security:
      - key: []
      summary: Get upload
      tags:
      - uploads
servers:
- url: /
