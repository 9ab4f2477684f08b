package weir.peers;

import java.util.HashMap;
import java.util.Map;
import org.activiti.bpmn.model.CallActivity;
import org.activiti.engine.delegate.DelegateExecution;
import org.activiti.engine.delegate.Expression;
import org.activiti.engine.impl.bpmn.behavior.CallActivityBehavior;
import org.activiti.engine.impl.bpmn.parser.factory.DefaultActivityBehaviorFactory;
import org.activiti.engine.repository.ProcessDefinition;

/** Evaluates {@code <activiti:in sourceExpression>}, which this version parses and then ignores. */
final class CallsWithInputs extends DefaultActivityBehaviorFactory {
  @Override
  public CallActivityBehavior createCallActivityBehavior(CallActivity call) {
    var inputs = new HashMap<String, Expression>();
    for (var input : call.getInParameters()) {
      inputs.put(
          input.getTarget(), expressionManager.createExpression(input.getSourceExpression()));
    }
    return new CallActivityBehavior(call.getCalledElement(), call.getMapExceptions()) {
      private static final long serialVersionUID = 1;

      @Override
      protected Map<String, Object> calculateInboundVariables(
          DelegateExecution caller, ProcessDefinition called) {
        var values = new HashMap<String, Object>();
        inputs.forEach((name, expression) -> values.put(name, expression.getValue(caller)));
        return values;
      }
    };
  }
}
